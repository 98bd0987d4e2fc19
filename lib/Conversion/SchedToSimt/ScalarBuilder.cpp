// Builds one thread's integer arithmetic, and packs its narrow values.

#include "ScalarBuilder.h"
#include "smalti/Dialect/Sched/SchedDialect.h"

#include <map>

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

Type sched::getStorageType(Type type) {
  if (isa<BufferType>(type))
    return IntegerType::get(type.getContext(), 32);
  Type element = getElementTypeOrSelf(type);
  if (element.isTF32())
    return Float32Type::get(type.getContext());
  return element.isFloat(8) ? IntegerType::get(type.getContext(), 8) : element;
}

unsigned sched::getValuesPerWord(Type type) {
  unsigned width = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 32;
  return width == 8 || width == 16 ? 32 / width : 1;
}

ScalarBuilder::ScalarBuilder(Location loc, Block *entry)
    : ImplicitLocOpBuilder(loc, entry, entry->end()), entry(entry) {}

Value ScalarBuilder::constant(TypedAttr value) {
  Value &known = constants[value];
  if (!known) {
    OpBuilder top = OpBuilder::atBlockBegin(entry);
    known =
        arith::ConstantOp::create(top, entry->getParentOp()->getLoc(), value);
  }
  return known;
}

std::pair<Value, int64_t> ScalarBuilder::splitConstant(Value value) {
  APInt constant;
  if (matchPattern(value, m_ConstantInt(&constant)))
    return {Value(), constant.getSExtValue()};
  auto sum = value.getDefiningOp<arith::AddIOp>();
  if (sum && matchPattern(sum.getRhs(), m_ConstantInt(&constant)))
    return {sum.getLhs(), constant.getSExtValue()};
  return {value, 0};
}

Value ScalarBuilder::add(Value x, Value y) {
  auto addOnce = [&](Value lhs, Value rhs) {
    if (!lhs || !rhs)
      return lhs ? lhs : rhs;
    Value &known = sums[{getInsertionBlock(), lhs, rhs}];
    if (!known)
      known = arith::AddIOp::create(*this, lhs, rhs);
    return known;
  };
  auto [lhs, lhsConstant] = splitConstant(x);
  auto [rhs, rhsConstant] = splitConstant(y);
  Value variable = addOnce(lhs, rhs);
  int64_t fixed = llvm::SignExtend64(uint64_t(lhsConstant) + rhsConstant,
                                     x.getType().getIntOrFloatBitWidth());
  return variable && !fixed ? variable
                            : addOnce(variable, constant(x.getType(), fixed));
}

Value ScalarBuilder::equals(Value x, int64_t y) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, x,
                                     constant(x.getType(), y));
}

Value ScalarBuilder::isBelow(Value x, int64_t y) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, x,
                                     constant(x.getType(), y));
}

Value ScalarBuilder::both(Value x, Value y) {
  for (Value *side : {&x, &y})
    if (*side && matchPattern(*side, m_One()))
      *side = nullptr;
  return x && y ? createOrFold<arith::AndIOp>(x, y) : x ? x : y;
}

Value ScalarBuilder::applyLinear(Value input, ArrayRef<uint32_t> bases) {
  // The bits that move by one distance move together.
  std::map<int, uint32_t> moves;
  for (auto [index, basis] : llvm::enumerate(bases))
    for (uint32_t rest = basis; rest; rest &= rest - 1)
      moves[llvm::countr_zero(rest) - int(index)] |= 1u << index;
  Value result = i32(0);
  for (auto [distance, bits] : moves) {
    Value moved = mask(input, bits);
    moved = distance < 0 ? shiftRight(moved, -distance)
                         : apply<arith::ShLIOp>(moved, distance);
    result = createOrFold<arith::XOrIOp>(moved, result);
  }
  return result;
}

void ScalarBuilder::when(Value predicate, function_ref<void()> body) {
  if (!predicate)
    return body();
  auto branch = scf::IfOp::create(*this, predicate);
  InsertionGuard guard(*this);
  setInsertionPoint(branch.thenYield());
  body();
}

Value ScalarBuilder::bitcast(Value value, Type type) {
  if (auto cast = value.getDefiningOp<LLVM::BitcastOp>())
    value = cast.getArg();
  if (value.getType() == type)
    return value;
  return LLVM::BitcastOp::create(*this, type, value);
}

Value ScalarBuilder::makeVector(ValueRange values) {
  if (values.size() == 1)
    return values.front();
  auto type = VectorType::get(values.size(), values.front().getType());
  // Values that were only just taken apart go back as they came.
  auto first = values.front().getDefiningOp<vector::ExtractOp>();
  if (first && first.getSource().getType() == type &&
      llvm::all_of(llvm::enumerate(values), [&](auto entry) {
        auto part = entry.value().template getDefiningOp<vector::ExtractOp>();
        return part && part.getSource() == first.getSource() &&
               part.getStaticPosition().front() == int64_t(entry.index());
      }))
    return first.getSource();
  return vector::FromElementsOp::create(*this, type, values);
}

Scalars ScalarBuilder::takeApart(Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type)
    return {value};
  Scalars values;
  for (int64_t index : llvm::seq(type.getNumElements()))
    values.push_back(vector::ExtractOp::create(*this, value, index));
  return values;
}

Scalars ScalarBuilder::packWords(ValueRange values) {
  unsigned count = getValuesPerWord(values.front().getType());
  if (count == 1)
    return values;
  Scalars words;
  for (; !values.empty(); values = values.drop_front(count))
    words.push_back(
        bitcast(makeVector(values.take_front(count)), getI32Type()));
  return words;
}

Scalars ScalarBuilder::unpackWords(ValueRange words, Type type) {
  unsigned count = getValuesPerWord(type);
  Scalars values;
  for (Value word : words)
    values.append(takeApart(
        bitcast(word, count == 1 ? type : VectorType::get(count, type))));
  return values;
}

Type ScalarBuilder::getJoinedType(Type type, unsigned count) {
  if (unsigned perWord = getValuesPerWord(type);
      perWord > 1 && count >= perWord) {
    type = getI32Type();
    count /= perWord;
  }
  return count == 1 ? type : VectorType::get(count, type);
}

Value ScalarBuilder::join(ValueRange values) {
  if (values.size() < getValuesPerWord(values.front().getType()))
    return makeVector(values);
  return makeVector(packWords(values));
}

Scalars ScalarBuilder::split(Value joined, Type type) {
  Scalars parts = takeApart(joined);
  return parts.front().getType() == type ? parts : unpackWords(parts, type);
}

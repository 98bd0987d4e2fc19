// Translates tiles of pointers, and the accesses through them.

#include "Translator.h"

using namespace mlir;

namespace smalti::tileir {

static unsigned getSizeLog2(Element element) {
  return llvm::Log2_32_Ceil(llvm::divideCeil(getStoredBits(element), 8));
}

Value offsetPointer(TileBuilder &b, Value base, Value offset, Element element) {
  if (matchPattern(offset, m_Zero()))
    return base;
  return LLVM::GEPOp::create(b, base.getType(),
                             b.getIntegerType(8 << getSizeLog2(element)), base,
                             offset);
}

static Value toBytes(TileBuilder &b, Value offsets, Element element) {
  return b.apply<arith::ShLIOp>(resize(b, offsets, 64), getSizeLog2(element));
}

Value Translator::getAddresses(ValueId pointers) {
  const Item &item = items[pointers];
  if (!item.base)
    return item.elements;
  Value first = LLVM::PtrToIntOp::create(b, b.getI64Type(), item.base);
  if (!item.elements)
    return first;
  return b.apply<arith::AddIOp>(
      broadcast(b, first, type(pointers).shape),
      toBytes(b, item.elements, type(pointers).element));
}

Item Translator::fromAddresses(Value addresses) {
  if (tile::isTile(addresses))
    return {addresses};
  return {.base = LLVM::IntToPtrOp::create(b, getPointerType(b), addresses)};
}

Item Translator::advance(const Op &op) {
  Item item = items[op.operands[0]];
  Element element = type(op.operands[0]).element;
  Value step = get(op.operands[1]);
  if (!item.base)
    return {b.apply<arith::AddIOp>(item.elements, toBytes(b, step, element))};
  if (Value narrow = findNarrow(b, step))
    step = narrow;
  else if (type(op.operands[1]).getBits() < 32)
    step = resize(b, step, 32);

  if (Value scalar = findUniform(b, step)) {
    item.base = offsetPointer(b, item.base, scalar, element);
  } else if (matchPattern(item.elements, m_Zero())) {
    item.elements = step;
  } else {
    // Their sum may need more than 32 bits.
    item.elements = resize(b, item.elements, 64);
    item.elements = b.apply<arith::AddIOp>(item.elements, resize(b, step, 64));
  }
  return item;
}

Item Translator::castPointers(const Op &op) {
  const Type &from = type(op.operands[0]), &to = type(op.results[0]);
  if (!from.isPointer)
    return fromAddresses(get(op.operands[0]));
  if (to.isPointer && (to.shape.empty() || getStoredBits(from.element) ==
                                               getStoredBits(to.element)))
    return items[op.operands[0]];
  return {getAddresses(op.operands[0])};
}

Item Translator::select(const Op &op) {
  const Type &chosen = type(op.results[0]);
  Value condition = get(op.operands[0]);
  ValueId x = op.operands[1], y = op.operands[2];
  if (!chosen.isPointer)
    return {b.select(condition, get(x), get(y))};
  if (chosen.shape.empty())
    return {.base = b.select(condition, items[x].base, items[y].base)};
  Value first = getAddresses(x);
  return {b.select(condition, first, getAddresses(y))};
}

Value Translator::toStored(ValueId value) {
  bool isBool = type(value).element == Element::I1;
  return isBool ? resize(b, get(value), 8, /*isSigned=*/false) : get(value);
}

void Translator::setFromStored(ValueId result, Value stored) {
  bool isBool = type(result).element == Element::I1;
  items[result] = {isBool ? b.compare(arith::CmpIPredicate::ne, stored, 0)
                          : stored};
}

/// `value` is what a load gives where the mask is false.
Value Translator::accessElements(const Op &op, Value base, Value offsets,
                                 Value mask, Value value) {
  if (!mask)
    mask = b.integer(tile::getMaskType(offsets.getType()), 1);
  unsigned group = getGroup(op);
  if (!getAccess(op)->written)
    return tile::GatherOp::create(b, value.getType(), base, offsets, mask,
                                  value, group, op.order, op.scope,
                                  getLatency(b, op));
  if (op.opcode == Opcode::StorePtr || op.opcode == Opcode::StoreView) {
    tile::ScatterOp::create(b, value, base, offsets, mask, group, op.order,
                            op.scope, getLatency(b, op));
    return {};
  }

  mlir::Type element = getElementTypeOrSelf(value);
  Value expected;
  if (op.opcode == Opcode::AtomicCas)
    expected = b.toBits(toStored(op.operands[1]));
  if (expected || op.mode == simt::AtomicKind::Xchg)
    value = b.toBits(value);
  Value old = tile::AtomicOp::create(
      b, value.getType(), op.mode, value, base, offsets, mask, expected, group,
      std::max(op.order, simt::MemoryOrder::Relaxed), op.scope, nullptr);
  if (expected && op.mask)
    old = b.select(mask, old, expected);
  return getElementTypeOrSelf(old) == element ? old : b.fromBits(old, element);
}

void Translator::accessPointers(const Op &op, Access access) {
  const Type &pointers = type(access.place);
  Value base = items[access.place].base, offsets = get(access.place);
  if (!base) {
    base = fromAddresses(b.integer(b.getI64Type(), 0)).base;
    offsets = b.apply<arith::ShRUIOp>(offsets, getSizeLog2(pointers.element));
  } else if (!offsets) {
    offsets = b.integer(b.getI32Type(), 0);
  }
  std::optional<ValueId> given = access.written ? access.written : op.other;
  mlir::Type stored =
      getValueType(pointers.shape, getStoredType(b, pointers.element));
  Value value = given ? toStored(*given)
                      : arith::ConstantOp::create(b, b.getZeroAttr(stored));
  value = accessElements(op, base, offsets, op.mask ? get(*op.mask) : Value(),
                         value);
  if (op.results.size() == 2)
    setFromStored(op.results[0], value);
}

} // namespace smalti::tileir

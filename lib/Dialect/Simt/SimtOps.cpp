// The verifiers and memory effects of the simt ops.

#include "smalti/Dialect/Simt/SimtDialect.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace smalti::simt;

/// Gives the results the types of some operands, and prints nothing.
static ParseResult parseSameTypes(OpAsmParser &, ArrayRef<Type> operands,
                                  SmallVectorImpl<Type> &results) {
  results.assign(operands.begin(), operands.end());
  return success();
}

static void printSameTypes(OpAsmPrinter &, Operation *, TypeRange, TypeRange) {}

/// A global pointer, or a generic one after the word `generic`.
static ParseResult parsePointer(OpAsmParser &parser,
                                OpAsmParser::UnresolvedOperand &pointer,
                                Type &type) {
  bool isGeneric = succeeded(parser.parseOptionalKeyword("generic"));
  type = LLVM::LLVMPointerType::get(parser.getContext(), isGeneric ? 0 : 1);
  return parser.parseOperand(pointer);
}

static void printPointer(OpAsmPrinter &printer, Operation *, Value pointer,
                         Type type) {
  printer << (isGenericPointer(type) ? " generic " : " ") << pointer;
}

#define GET_OP_CLASSES
#include "smalti/Dialect/Simt/SimtOps.cpp.inc"

LogicalResult SetRegistersOp::verify() {
  if (getCount() < 24 || getCount() > 256 || getCount() % 8 != 0)
    return emitOpError("needs a multiple of 8 from 24 to 256, not ")
           << getCount();
  return success();
}

static LogicalResult verifyBarrier(Operation *op, Value id, unsigned threads) {
  if (threads == 0 || threads > 1024 || threads % 32 != 0)
    return op->emitOpError("needs 1 to 32 whole warps, not ")
           << threads << " threads";
  APInt constant;
  if (matchPattern(id, m_ConstantInt(&constant)) && constant.uge(16))
    return op->emitOpError("needs an id from 0 to 15, not ")
           << constant.getSExtValue();
  return success();
}

LogicalResult BarrierOp::verify() {
  return verifyBarrier(*this, getId(), getThreads());
}

LogicalResult BarrierArriveOp::verify() {
  return verifyBarrier(*this, getId(), getThreads());
}

void WarpSyncOp::build(OpBuilder &builder, OperationState &state) {
  build(builder, state, /*mask=*/Value());
}

LogicalResult VoteOp::verify() {
  if (getType().isInteger(32) != (getKind() == VoteKind::Ballot))
    return emitOpError("gives an i32 if and only if it is a ballot");
  return success();
}

LogicalResult FloatOp::verify() {
  using enum FloatKind;
  FloatKind kind = getKind();
  bool isUnary = llvm::is_contained({Sqrt, Rsqrt, Exp, Exp2, Tanh}, kind);
  unsigned arity = isUnary ? 1 : 2 + (kind == Fma);
  if (getInputs().size() != arity)
    return emitOpError() << stringifyEnum(kind) << " takes " << arity
                         << " operands, not " << getInputs().size();
  if (llvm::is_contained({Rounding::Zero, Rounding::Down, Rounding::Up},
                         getRounding()) &&
      !llvm::is_contained({Add, Sub, Mul, Div, Fma, Sqrt}, kind))
    return emitOpError() << stringifyEnum(kind) << " has no directed rounding";
  return success();
}

static bool isFp8(MmaType type) {
  return type == MmaType::E4M3 || type == MmaType::E5M2;
}

static bool isInt8(MmaType type) {
  return type == MmaType::S8 || type == MmaType::U8;
}

/// Checks that the result is the operand with `element` as its element type.
static LogicalResult verifyConversion(Operation *op, Type element) {
  Type expected = element;
  if (auto vector = dyn_cast<VectorType>(op->getOperand(0).getType()))
    expected = vector.clone(element);
  if (op->getResult(0).getType() != expected)
    return op->emitOpError("must give ") << expected;
  return success();
}

LogicalResult EncodeFloatOp::verify() {
  Builder builder(getContext());
  if (getFormat() == MmaType::TF32)
    return verifyConversion(*this, builder.getF32Type());
  if (!isFp8(getFormat()))
    return emitOpError("encodes only e4m3, e5m2 and tf32");
  return verifyConversion(*this, builder.getI8Type());
}

LogicalResult DecodeFloatOp::verify() {
  if (!isFp8(getFormat()))
    return emitOpError("decodes only e4m3 and e5m2");
  return verifyConversion(*this, Float16Type::get(getContext()));
}

/// Checks that a load or store is weak, relaxed or has its own direction.
static LogicalResult verifyOrder(Operation *op, MemoryOrder order,
                                 MemoryOrder direction) {
  if (order > MemoryOrder::Relaxed && order != direction)
    return op->emitOpError("cannot have the order ") << stringifyEnum(order);
  return success();
}

template <typename Op> static LogicalResult verifyPointer(Op op) {
  if (op.getPredicate() && isGenericPointer(op.getPointer().getType()))
    return op.emitOpError("takes a predicate only with a global pointer");
  return success();
}

template <typename Op>
static LogicalResult verifyCache(Op op, ArrayRef<CacheHint> hints) {
  if (op.getCache() == CacheHint::None)
    return success();
  if (!llvm::is_contained(hints, op.getCache()))
    return op.emitOpError("has no cache hint ") << stringifyEnum(op.getCache());
  if (op.getOrder() != MemoryOrder::Weak)
    return op.emitOpError("must be weak to have a cache hint");
  return success();
}

LogicalResult LoadOp::verify() {
  using enum CacheHint;
  if (failed(verifyPointer(*this)) ||
      failed(verifyCache(*this, {Ca, Cg, Cs, Lu, Cv})))
    return failure();
  if (getReadOnly() && getCache() != None)
    return emitOpError("cannot be read-only and have a cache hint");
  if (!getPredicate() != !getFallback())
    return emitOpError("needs a predicate and a fallback, or neither");
  if (getReadOnly() && getOrder() != MemoryOrder::Weak)
    return emitOpError("must be weak to be read-only");
  return verifyOrder(*this, getOrder(), MemoryOrder::Acquire);
}

void LoadOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  // Two polls of one flag must stay two loads.
  if (getOrder() != MemoryOrder::Weak || getCache() != CacheHint::None)
    effects.emplace_back(MemoryEffects::Write::get());
}

LogicalResult StoreOp::verify() {
  using enum CacheHint;
  if (failed(verifyPointer(*this)) ||
      failed(verifyCache(*this, {Cg, Cs, Wb, Wt})))
    return failure();
  return verifyOrder(*this, getOrder(), MemoryOrder::Release);
}

LogicalResult AtomicOp::verify() {
  using enum AtomicKind;
  if ((getKind() == Cas) != static_cast<bool>(getExpected()))
    return emitOpError("takes an expected value if and only if it is a cas");
  bool needsFloat = llvm::is_contained({FAdd, FMin, FMax}, getKind());
  if (getKind() != Cas && getKind() != Xchg &&
      needsFloat != isa<FloatType>(getType()))
    return emitOpError() << stringifyEnum(getKind()) << " does not apply to "
                         << getType();
  return verifyPointer(*this);
}

static LogicalResult verifyMatrixCount(Operation *op, size_t count) {
  if (count != 1 && count != 2 && count != 4)
    return op->emitOpError("moves 1, 2 or 4 matrices, not ") << count;
  return success();
}

LogicalResult LoadMatrixOp::verify() {
  return verifyMatrixCount(*this, getValues().size());
}

LogicalResult StoreMatrixOp::verify() {
  return verifyMatrixCount(*this, getValues().size());
}

static LogicalResult verifyCoordinates(Operation *op, Value map, size_t count) {
  if (count < 1 || count > 5)
    return op->emitOpError("takes 1 to 5 coordinates, not ") << count;
  auto parameter = dyn_cast<BlockArgument>(map);
  if (!parameter || !parameter.getOwner()->isEntryBlock())
    return success();
  auto kernel =
      dyn_cast<FunctionOpInterface>(parameter.getOwner()->getParentOp());
  if (!kernel)
    return success();
  auto spec = kernel.getArgAttrOfType<TensorMapSpecAttr>(
      parameter.getArgNumber(), tensorMapAttrName);
  if (spec && spec.getBox().size() != count)
    return op->emitOpError("has ") << count << " coordinates for a map of rank "
                                   << spec.getBox().size();
  return success();
}

LogicalResult TmaLoadOp::verify() {
  return verifyCoordinates(*this, getMap(), getCoordinates().size());
}

LogicalResult TmaStoreOp::verify() {
  return verifyCoordinates(*this, getMap(), getCoordinates().size());
}

/// Checks that a tensor core multiplies `a` by `b` and sums into `sum`.
static LogicalResult verifyMmaTypes(Operation *op, MmaType a, MmaType b,
                                    Type sum) {
  if (a != b && !(isFp8(a) && isFp8(b)) && !(isInt8(a) && isInt8(b)))
    return op->emitOpError("cannot multiply ")
           << stringifyEnum(a) << " by " << stringifyEnum(b);
  Builder builder(op->getContext());
  Type expected =
      a == MmaType::F64 ? builder.getF64Type() : builder.getF32Type();
  if (isInt8(a))
    expected = builder.getI32Type();
  if (sum != expected)
    return op->emitOpError("sums ")
           << stringifyEnum(a) << " in " << expected << ", not " << sum;
  return success();
}

static bool areAll(ValueRange values, size_t count, Type type) {
  return values.size() == count &&
         llvm::all_of(values.getTypes(), [&](Type t) { return t == type; });
}

LogicalResult MmaSyncOp::verify() {
  Builder builder(getContext());
  bool isDouble = getAType() == MmaType::F64;
  Type word = isDouble ? Type(builder.getF64Type()) : builder.getI32Type();
  size_t aCount = isDouble ? 1 : 4;
  size_t bCount = isDouble ? 1 : 2;
  size_t cCount = isDouble ? 2 : 4;
  if (!areAll(getA(), aCount, word) || !areAll(getB(), bCount, word))
    return emitOpError("takes ")
           << aCount << " and " << bCount << " " << word << " of A and B";
  Type sum = getC().empty() ? Type() : getC().front().getType();
  if (!areAll(getC(), cCount, sum) || !areAll(getD(), cCount, sum))
    return emitOpError("takes and gives ") << cCount << " sums of one type";
  return verifyMmaTypes(*this, getAType(), getBType(), sum);
}

LogicalResult PinOp::verify() {
  if (!llvm::equal(getOperandTypes(), getResultTypes()))
    return emitOpError("must give the types that it takes");
  return success();
}

LogicalResult WgmmaOp::verify() {
  Builder builder(getContext());
  bool inRegisters = areAll(getA(), 4, builder.getI32Type());
  if (!inRegisters && !areAll(getA(), 1, builder.getI64Type()))
    return emitOpError("takes A as one i64 descriptor or four i32");
  if ((getTransposeA() || getTransposeB()) && getByteWidth(getAType()) != 2)
    return emitOpError("transposes only 16-bit types");
  if (getTransposeA() && inRegisters)
    return emitOpError("cannot transpose an A in registers");
  unsigned columns = 2 * getType().getCount();
  if (isInt8(getAType()) && columns > 32 && columns % 16 != 0)
    return emitOpError("on integers needs an N above 32 to be a multiple of "
                       "16, not ")
           << columns;
  return verifyMmaTypes(*this, getAType(), getBType(),
                        getType().getElementType());
}

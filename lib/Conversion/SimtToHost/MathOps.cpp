// Sends math functions to libm, and exact rounding to the emulator.

#include "CallBuilder.h"

#include "smalti/Dialect/Simt/SimtDialect.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::host;

static_assert(int(simt::FloatKind::Max) == int(emu::FloatKind::Max));
static_assert(int(simt::Rounding::Full) == int(emu::Rounding::Full));

/// Computes `op`'s result, a scalar or a vector, one element at a time.
static Results
mapElements(CallBuilder &b, Operation *op,
            function_ref<Value(Type, ArrayRef<Value>)> computeOne) {
  Type type = op->getResult(0).getType();
  Results operands = op->getOperands();
  auto vector = dyn_cast<VectorType>(type);
  if (!vector)
    return {computeOne(type, operands)};
  Value result = LLVM::PoisonOp::create(b, vector);
  for (int64_t i = 0; i < vector.getNumElements(); ++i) {
    Value index = b.getConstant(i);
    Results elements = llvm::map_to_vector<4>(operands, [&](Value operand) {
      return Value(LLVM::ExtractElementOp::create(b, operand, index));
    });
    result = LLVM::InsertElementOp::create(
        b, result, computeOne(vector.getElementType(), elements), index);
  }
  return {result};
}

static Results callFloatOp(CallBuilder &b, Operation *op, simt::FloatKind kind,
                           simt::Rounding rounding = simt::Rounding::Nearest,
                           bool flush = false) {
  return mapElements(b, op, [&](Type type, ArrayRef<Value> operands) {
    Results bits = llvm::map_to_vector<4>(
        operands, [&](Value operand) { return b.toBits(operand); });
    bits.resize(3, bits.front());
    return b.fromBits(b.callEmulator("floatOp", b.getI64Type(),
                                     {kind, getFormat(type), rounding, flush,
                                      bits[0], bits[1], bits[2]}),
                      type);
  });
}

/// 16-bit floats are computed in f32.
static Results callLibm(CallBuilder &b, Operation *op, StringRef name) {
  return mapElements(b, op, [&](Type type, ArrayRef<Value> operands) -> Value {
    if (type.isF64())
      return b.call(name, type, operands);
    SmallString<16> symbol = {name, "f"};
    if (type.isF32())
      return b.call(symbol, type, operands);
    Results wide = llvm::map_to_vector<4>(operands, [&](Value operand) {
      return Value(LLVM::FPExtOp::create(b, b.getF32Type(), operand));
    });
    return LLVM::FPTruncOp::create(b, type,
                                   b.call(symbol, b.getF32Type(), wide));
  });
}

template <typename Op>
static Results convertFormat(CallBuilder &b, Op op, StringRef name) {
  return mapElements(b, op, [&](Type type, ArrayRef<Value> operands) {
    return b.fromBits(
        b.callEmulator(name, b.getI32Type(), {op.getFormat(), operands[0]}),
        type);
  });
}

/// Whether the op's result is a scalar or a plain vector of the four floats.
static bool hasFloatResult(Operation *op) {
  Type type = op->getResult(0).getType();
  if (auto vector = dyn_cast<VectorType>(type); vector && vector.getRank() == 1)
    type = vector.getElementType();
  return getFormat(type) != emu::Format::Integer;
}

std::optional<Results> host::lowerMathOp(CallBuilder &b, Operation *op) {
  using namespace math;
  if (auto encode = dyn_cast<simt::EncodeFloatOp>(op))
    return convertFormat(b, encode, "encodeFloat");
  if (auto decode = dyn_cast<simt::DecodeFloatOp>(op))
    return convertFormat(b, decode, "decodeFloat");
  if (!isa<simt::FloatOp>(op) && !isa<MathDialect>(op->getDialect()))
    return std::nullopt;
  if (!hasFloatResult(op))
    return std::nullopt;

  return llvm::TypeSwitch<Operation *, std::optional<Results>>(op)
      .Case([&](simt::FloatOp typed) {
        return callFloatOp(b, op, typed.getKind(), typed.getRounding(),
                           typed.getFlush());
      })
      .Case([&](RsqrtOp) { return callFloatOp(b, op, simt::FloatKind::Rsqrt); })
      .Case([&](FmaOp typed) {
        // Going through f32 would round twice.
        if (getElementTypeOrSelf(typed).getIntOrFloatBitWidth() == 16)
          return callFloatOp(b, op, simt::FloatKind::Fma);
        return callLibm(b, op, "fma");
      })
      .Case([&](AbsFOp) { return callLibm(b, op, "fabs"); })
      .Case([&](PowFOp) { return callLibm(b, op, "pow"); })
      .Case<AcosOp, AcoshOp, AsinOp, AsinhOp, AtanOp, Atan2Op, AtanhOp, CbrtOp,
            CeilOp, CopySignOp, CosOp, CoshOp, ErfOp, ErfcOp, ExpOp, Exp2Op,
            ExpM1Op, FloorOp, LogOp, Log10Op, Log1pOp, Log2Op, RoundOp,
            RoundEvenOp, SinOp, SinhOp, SqrtOp, TanOp, TanhOp, TruncOp>(
          [&](auto) { return callLibm(b, op, op->getName().stripDialect()); })
      .Default(std::nullopt);
}

// Lowers conversions to and from fp8 and tf32: one instruction where the
// architecture has it, and integer arithmetic elsewhere.

#include "PtxBuilder.h"

#include <cmath>

using namespace mlir;
using namespace smalti;
using namespace smalti::ptx;
using simt::MmaType;

static constexpr int singleFractionBits = 23;
static constexpr int singleBias = 127;
static constexpr int fp8NaN = 0x7f;

namespace {
struct Fp8Format {
  int fractionBits;
  int bias;
  float largest;
};
} // namespace

static Fp8Format getFormat(MmaType type) {
  return type == MmaType::E4M3 ? Fp8Format{3, 7, 448} : Fp8Format{2, 15, 57344};
}

/// Applies `Op` to an integer and a constant.
template <typename Op>
static Value apply(PtxBuilder &b, Value value, int64_t constant) {
  unsigned width = value.getType().getIntOrFloatBitWidth();
  return Op::create(b, value, b.getInteger(constant, width));
}

static Value getSingle(PtxBuilder &b, float value) {
  return LLVM::ConstantOp::create(b, b.getF32FloatAttr(value));
}

static Value getBits(PtxBuilder &b, Value single) {
  return b.bitcast(single, b.getI32Type());
}

/// `ifNaN` if `value` is a NaN, else `otherwise`.
static Value selectNaN(PtxBuilder &b, Value value, Value ifNaN,
                       Value otherwise) {
  Value isNaN = LLVM::FCmpOp::create(b, LLVM::FCmpPredicate::uno, value, value);
  return LLVM::SelectOp::create(b, isNaN, ifNaN, otherwise);
}

/// Shifts `bits` right by `count`, rounding to nearest and ties to even.
static Value shiftRounding(PtxBuilder &b, Value bits, int count) {
  Value isOdd = apply<LLVM::AndOp>(b, apply<LLVM::LShrOp>(b, bits, count), 1);
  Value biased = apply<LLVM::AddOp>(b, bits, (1 << (count - 1)) - 1);
  return apply<LLVM::LShrOp>(b, LLVM::AddOp::create(b, biased, isOdd), count);
}

static Value encodeTf32(PtxBuilder &b, Value value) {
  constexpr int droppedBits = 13;
  constexpr int mask = -(1 << droppedBits);
  Value bits;
  if (b.arch >= 90) {
    InlinePtx ptx(b, b.getI32Type());
    bits = ptx.emitBundle("cvt.rn.tf32.f32 $0, " + ptx.operand(value) + ";",
                          InlinePtx::Pure);
  } else {
    bits = shiftRounding(b, getBits(b, value), droppedBits);
    bits = selectNaN(b, value, b.getInteger(INT32_MAX),
                     apply<LLVM::ShlOp>(b, bits, droppedBits));
  }
  return b.bitcast(apply<LLVM::AndOp>(b, bits, mask), b.getF32Type());
}

static Value encodeFp8(PtxBuilder &b, Value value, Fp8Format format) {
  int droppedBits = singleFractionBits - format.fractionBits;
  Value magnitude = LLVM::MinNumOp::create(b, LLVM::FAbsOp::create(b, value),
                                           getSingle(b, format.largest));
  Value normal = apply<LLVM::SubOp>(
      b, shiftRounding(b, getBits(b, magnitude), droppedBits),
      (singleBias - format.bias) << format.fractionBits);

  // Added to a number whose last bit is worth the least subnormal, a subnormal
  // is rounded into the sum's lowest bits.
  float leastNormal = std::ldexp(1.0F, 1 - format.bias);
  Value anchor = getSingle(b, std::ldexp(leastNormal, droppedBits));
  Value subnormal = getBits(b, LLVM::FAddOp::create(b, magnitude, anchor));
  Value isSubnormal = LLVM::FCmpOp::create(
      b, LLVM::FCmpPredicate::olt, magnitude, getSingle(b, leastNormal));

  Value sign = apply<LLVM::AndOp>(
      b, apply<LLVM::LShrOp>(b, getBits(b, value), 24), 0x80);
  Value bits = LLVM::OrOp::create(
      b, sign, LLVM::SelectOp::create(b, isSubnormal, subnormal, normal));
  return LLVM::TruncOp::create(b, b.getI8Type(),
                               selectNaN(b, value, b.getInteger(fp8NaN), bits));
}

static Value decodeFp8(PtxBuilder &b, Value byte, MmaType format) {
  Type half = b.getF16Type();
  Value bits =
      apply<LLVM::ShlOp>(b, LLVM::ZExtOp::create(b, b.getI16Type(), byte), 8);
  if (format == MmaType::E5M2)
    return b.bitcast(bits, half);

  // With a zero put before its exponent, an e4m3 is an f16 of 2^-8 its value.
  Value shifted =
      apply<LLVM::AndOp>(b, apply<LLVM::AShrOp>(b, bits, 1), ~0x4000);
  Value scale = LLVM::ConstantOp::create(b, b.getF16FloatAttr(256));
  Value value = LLVM::FMulOp::create(b, b.bitcast(shifted, half), scale);
  Value isNaN = LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::eq,
                                     apply<LLVM::AndOp>(b, byte, fp8NaN),
                                     b.getInteger(fp8NaN, 8));
  return LLVM::SelectOp::create(
      b, isNaN, b.bitcast(b.getInteger(INT16_MAX, 16), half), value);
}

/// Reads the low bits of an integer as `type`.
static Value takeLowBits(PtxBuilder &b, Value pair, Type type) {
  if (!isa<VectorType>(type))
    pair = LLVM::TruncOp::create(
        b, b.getIntegerType(type.getIntOrFloatBitWidth()), pair);
  return b.bitcast(pair, type);
}

static Values lower(PtxBuilder &b, simt::EncodeFloatOp op) {
  if (op.getFormat() == MmaType::TF32)
    return b.mapElements(op, [&](ValueRange x) { return encodeTf32(b, x[0]); });
  if (b.arch < 89)
    return b.mapElements(op, [&](ValueRange x) {
      return encodeFp8(b, x[0], getFormat(op.getFormat()));
    });
  Values elements = b.getElements(op.getValue());
  InlinePtx ptx(b, b.getI16Type());
  ptx.operands({elements.back(), elements.front()});
  Value pair =
      ptx.emitBundle("cvt.rn.satfinite." + stringifyEnum(op.getFormat()) +
                         "x2.f32 $0, $1, $2;",
                     InlinePtx::Pure);
  return {takeLowBits(b, pair, op.getType())};
}

static Values lower(PtxBuilder &b, simt::DecodeFloatOp op) {
  if (b.arch < 89)
    return b.mapElements(
        op, [&](ValueRange x) { return decodeFp8(b, x[0], op.getFormat()); });
  Value bytes = op.getValue();
  InlinePtx ptx(b, b.getI32Type());
  ptx.operand(isa<VectorType>(bytes.getType())
                  ? b.bitcast(bytes, b.getI16Type())
                  : LLVM::ZExtOp::create(b, b.getI16Type(), bytes));
  Value pair = ptx.emitBundle("cvt.rn.f16x2." + stringifyEnum(op.getFormat()) +
                                  "x2 $0, $1;",
                              InlinePtx::Pure);
  return {takeLowBits(b, pair, op.getType())};
}

Lowered ptx::lowerFloatFormatOp(PtxBuilder &b, Operation *op) {
  if (auto encode = dyn_cast<simt::EncodeFloatOp>(op))
    return lower(b, encode);
  if (auto decode = dyn_cast<simt::DecodeFloatOp>(op))
    return lower(b, decode);
  return std::nullopt;
}

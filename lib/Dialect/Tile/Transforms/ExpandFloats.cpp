// Writes the conversions of floats that not every target has as arithmetic on
// their bits.

#include "Expand.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;
using arith::CmpFPredicate;
using arith::CmpIPredicate;
using arith::RoundingMode;

static constexpr int f32FractionBits = 23, f32Bias = 127;
/// The low bits of an f32 that a tf32 lacks.
static constexpr int tf32Shift = 13;
/// The code of NaN in the formats that have no sign.
static constexpr int64_t nanCode = 0xff;

namespace {
/// A format with subnormal numbers and no infinity.
struct Format {
  int fractionBits, bias;
  double greatest;
  /// Zero if there is no sign.
  int64_t signBit;
};
} // namespace

static Format getFormat(FloatCode code) {
  return code == FloatCode::E2M1 ? Format{1, 1, 6, 8}
                                 : Format{3, 15, 114688, 0};
}

static Value getMagnitude(TileBuilder &b, Value x) {
  return math::AbsFOp::create(b, x);
}

/// Rounds to nearest, then moves by one place where that went the wrong way.
static Value roundTo(TileBuilder &b, Value x, Type element, RoundingMode mode) {
  Value nearest = b.cast<arith::TruncFOp>(x, element);
  if (mode == RoundingMode::to_nearest_even)
    return nearest;
  auto widen = [&](Value narrow) {
    return b.cast<arith::ExtFOp>(narrow, getElementTypeOrSelf(x));
  };
  Value bits = b.toBits(nearest), back = widen(nearest);
  int64_t place = element.isTF32() ? 1 << tf32Shift : 1;
  Value outward = b.apply<arith::AddIOp>(bits, place);
  Value inward = b.apply<arith::SubIOp>(bits, place);
  Value isWrong, instead;
  if (mode == RoundingMode::toward_zero) {
    isWrong = b.compare(CmpFPredicate::OGT, getMagnitude(b, back),
                        getMagnitude(b, x));
    instead = inward;
  } else if (mode == RoundingMode::to_nearest_away) {
    Value below = b.apply<arith::SubFOp>(x, back);
    Value next = widen(b.fromBits(outward, element));
    isWrong =
        b.compare(CmpFPredicate::OEQ, below, b.apply<arith::SubFOp>(next, x));
    instead = outward;
  } else {
    CmpFPredicate beyond =
        mode == RoundingMode::upward ? CmpFPredicate::OGT : CmpFPredicate::OLT;
    isWrong = b.compare(beyond, x, back);
    instead =
        b.select(b.compare(beyond, x, b.real(x.getType(), 0)), outward, inward);
  }
  return b.fromBits(b.select(isWrong, instead, bits), element);
}

/// An f32 that rounds to any narrower format as `x` does: its last bit is set
/// if it is not exact.
static Value roundToOdd(TileBuilder &b, Value x) {
  if (getElementTypeOrSelf(x).isF32())
    return x;
  Value cut = roundTo(b, x, b.getF32Type(), RoundingMode::toward_zero);
  Value isInexact = b.compare(CmpFPredicate::ONE,
                              b.cast<arith::ExtFOp>(cut, b.getF64Type()), x);
  Value last = b.cast<arith::ExtUIOp>(isInexact, b.getI32Type());
  return b.fromBits(b.apply<arith::OrIOp>(b.toBits(cut), last), b.getF32Type());
}

/// Whether the hardware makes the result of `op` from an f32 only.
static bool goesThroughF32(arith::TruncFOp op) {
  Type element = getElementTypeOrSelf(op.getType());
  return getElementTypeOrSelf(op.getIn()).isF64() &&
         (element.isTF32() || element.isFloat(8));
}

bool tile::needsExpansion(arith::TruncFOp op) {
  return op.getRoundingmode() || goesThroughF32(op);
}

Values tile::expand(TileBuilder &b, arith::TruncFOp op) {
  return {
      roundTo(b, goesThroughF32(op) ? roundToOdd(b, op.getIn()) : op.getIn(),
              getElementTypeOrSelf(op.getType()),
              op.getRoundingmode().value_or(RoundingMode::to_nearest_even))};
}

/// The exponent of the power of two that `magnitude` rounds to, up to 2^127.
static Value encodePower(TileBuilder &b, Value magnitude, RoundingMode mode) {
  constexpr int64_t one = 1 << f32FractionBits;
  Value bits = b.toBits(magnitude);
  if (mode == RoundingMode::upward || mode == RoundingMode::to_nearest_even ||
      mode == RoundingMode::to_nearest_away) {
    // The least code stands for 2^-127, a subnormal whose bits are `one / 2`.
    bool isUpward = mode == RoundingMode::upward;
    Value staysLeast = b.compare(CmpIPredicate::ule, bits,
                                 isUpward ? one / 2 : one / 4 * 3 - 1);
    bits = b.select(staysLeast, bits,
                    b.apply<arith::AddIOp>(bits, isUpward ? one - 1 : one / 2));
  }
  return b.apply<arith::MinUIOp>(b.apply<arith::ShRUIOp>(bits, f32FractionBits),
                                 nanCode - 1);
}

/// The code of the nearest value to `magnitude`, with ties to even.
static Value encodeNearest(TileBuilder &b, Value magnitude, Format format) {
  Type type = magnitude.getType();
  int dropped = f32FractionBits - format.fractionBits;
  magnitude =
      b.apply<arith::MinNumFOp>(magnitude, b.real(type, format.greatest));
  // The last place of this number is the least subnormal, so a sum rounds to
  // it.
  Value anchor = b.real(type, std::ldexp(1.0, dropped + 1 - format.bias));
  Value subnormal = b.toBits(b.apply<arith::AddFOp>(magnitude, anchor));
  subnormal = b.apply<arith::SubIOp>(subnormal, b.toBits(anchor));

  Value bits = b.toBits(magnitude);
  Value isOdd =
      b.apply<arith::AndIOp>(b.apply<arith::ShRUIOp>(bits, dropped), 1);
  int64_t belowHalf = (1 << (dropped - 1)) - 1;
  int64_t rebias = int64_t(f32Bias - format.bias) << f32FractionBits;
  bits = b.apply<arith::AddIOp>(b.apply<arith::AddIOp>(bits, isOdd),
                                belowHalf - rebias);
  Value isSubnormal = b.compare(CmpFPredicate::OLT, magnitude,
                                b.real(type, std::ldexp(1.0, 1 - format.bias)));
  return b.select(isSubnormal, subnormal,
                  b.apply<arith::ShRUIOp>(bits, dropped));
}

Values tile::expand(TileBuilder &b, EncodeOp op) {
  Value x = roundToOdd(b, op.getSource()), magnitude = getMagnitude(b, x);
  Value code = op.getCode() == FloatCode::E8M0
                   ? encodePower(b, magnitude,
                                 op.getRounding().value_or(
                                     RoundingMode::to_nearest_even))
                   : encodeNearest(b, magnitude, getFormat(op.getCode()));
  Value isNan = b.compare(CmpFPredicate::UNO, x, x);
  if (op.getCode() == FloatCode::E2M1) {
    Value isNegative = b.compare(CmpIPredicate::slt, b.toBits(x), 0);
    Value withSign =
        b.apply<arith::OrIOp>(code, getFormat(op.getCode()).signBit);
    code = b.select(isNan, code, b.select(isNegative, withSign, code));
  } else {
    code = b.select(isNan, b.integer(code.getType(), nanCode), code);
  }
  return {b.cast<arith::TruncIOp>(code, b.getI8Type())};
}

Values tile::expand(TileBuilder &b, DecodeOp op) {
  Value code = b.cast<arith::ExtUIOp>(op.getSource(), b.getI32Type()), value;
  if (op.getCode() == FloatCode::E8M0) {
    value = b.fromBits(
        b.apply<arith::MaxUIOp>(b.apply<arith::ShLIOp>(code, f32FractionBits),
                                1 << (f32FractionBits - 1)),
        b.getF32Type());
  } else {
    // With the fields in their places, only the bias is wrong.
    Format format = getFormat(op.getCode());
    Value bits =
        b.apply<arith::ShLIOp>(b.apply<arith::AndIOp>(code, format.signBit - 1),
                               f32FractionBits - format.fractionBits);
    if (format.signBit)
      bits = b.apply<arith::OrIOp>(
          bits,
          b.apply<arith::ShLIOp>(b.apply<arith::AndIOp>(code, format.signBit),
                                 31 - llvm::Log2_64(format.signBit)));
    value = b.fromBits(bits, b.getF32Type());
    value = b.apply<arith::MulFOp>(
        value, b.real(op.getType(), std::ldexp(1.0, f32Bias - format.bias)));
  }
  if (op.getCode() == FloatCode::E2M1)
    return {value};
  Value isNan = b.compare(CmpIPredicate::eq, code, nanCode);
  return {b.select(isNan, b.real(op.getType(), NAN), value)};
}

// Arithmetic with directed rounding and with subnormals flushed. An
// approximation is computed as precisely as libm does it.

#include "Floats.h"
#include "Ops.h"

#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>

using namespace smalti::emu;

/// As the hardware orders them: a NaN loses, and -0 is less than +0.
template <typename Float> static Float pick(Float a, Float b, bool greater) {
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) ? b : a;
  bool less = a < b || (a == b && std::signbit(a));
  return less == greater ? b : a;
}

template <typename Float>
static Float compute(FloatKind kind, Float a, Float b, Float c) {
  switch (kind) {
  case FloatKind::Add:
    return a + b;
  case FloatKind::Sub:
    return a - b;
  case FloatKind::Mul:
    return a * b;
  case FloatKind::Div:
    return a / b;
  case FloatKind::Fma:
    return std::fma(a, b, c);
  case FloatKind::Sqrt:
    return std::sqrt(a);
  case FloatKind::Rsqrt:
    return static_cast<Float>(1 / std::sqrt(double{a}));
  case FloatKind::Exp:
    return std::exp(a);
  case FloatKind::Exp2:
    return std::exp2(a);
  case FloatKind::Tanh:
    return std::tanh(a);
  case FloatKind::Min:
    return pick(a, b, /*greater=*/false);
  case FloatKind::Max:
    return pick(a, b, /*greater=*/true);
  }
  return a;
}

template <typename Float>
static Float computeRounded(FloatKind kind, Rounding mode, Float a, Float b,
                            Float c) {
  if (mode != Rounding::Zero && mode != Rounding::Down && mode != Rounding::Up)
    return compute(kind, a, b, c);
  // Volatile, so that the arithmetic stays between the changes of mode.
  volatile Float value = a;
  std::fesetround(mode == Rounding::Zero   ? FE_TOWARDZERO
                  : mode == Rounding::Down ? FE_DOWNWARD
                                           : FE_UPWARD);
  value = compute<Float>(kind, value, b, c);
  std::fesetround(FE_TONEAREST);
  return value;
}

/// Computes in f64 such that rounding once more, to 16 bits, is exact. Directed
/// roundings compose. Only a fused multiply-add can be rounded to nearest twice
/// with a different result, so it is rounded to odd.
static double computeWide(FloatKind kind, Rounding mode, double a, double b,
                          double c) {
  double value = computeRounded(kind, mode, a, b, c);
  if (kind != FloatKind::Fma || mode != Rounding::Nearest ||
      !std::isfinite(value) || std::bit_cast<uint64_t>(value) & 1)
    return value;
  double product = a * b, part = value - product;
  double error = (product - (value - part)) + (c - part);
  return error == 0 ? value : std::nextafter(value, error * INFINITY);
}

uint64_t ops::floatOp(FloatKind kind, Format type, Rounding mode,
                      uint32_t flush, uint64_t a, uint64_t b, uint64_t c) {
  if (type == Format::F64)
    return std::bit_cast<uint64_t>(
        computeRounded(kind, mode, std::bit_cast<double>(a),
                       std::bit_cast<double>(b), std::bit_cast<double>(c)));

  auto flushed = [&](float value) {
    bool tiny = std::abs(value) < std::numeric_limits<float>::min();
    return flush && type == Format::F32 && tiny ? value * 0 : value;
  };
  float x = flushed(decode(type, a)), y = flushed(decode(type, b)),
        z = flushed(decode(type, c));
  // div.approx multiplies by a reciprocal, which is zero for a huge divisor.
  if (kind == FloatKind::Div && mode == Rounding::Approx &&
      std::abs(y) > 0x1p126f)
    y *= INFINITY;
  if (type == Format::F32)
    return std::bit_cast<uint32_t>(
        flushed(computeRounded(kind, mode, x, y, z)));
  return encode(type, computeWide(kind, mode, x, y, z), mode);
}

double ops::extremum(double a, double b, uint32_t greater, uint32_t keepNaN) {
  return keepNaN && std::isunordered(a, b) ? NAN : pick(a, b, greater);
}

// A table of libdevice's functions, made of libm's and Boost.Math's.

#include "Libdevice.h"

#include "Floats.h"
#include "Ops.h"

#include <boost/math/special_functions/erf.hpp>

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <map>
#include <numbers>
#include <string>

using namespace smalti::emu;

namespace {
using Wide = long double;
template <typename Float>
using BitsOf = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;

struct Table : std::map<std::string, void *, std::less<>> {
  template <typename Lambda> void add(const std::string &name, Lambda lambda) {
    emplace("__nv_" + name, reinterpret_cast<void *>(+lambda));
  }
};
} // namespace

/// Exact at the zeros, which have the sign of `x`.
static Wide sinPi(Wide x) {
  Wide part = std::remainder(x, 2);
  if (std::abs(part) > 0.5L)
    part = std::copysign(1, part) - part;
  return part == 0 ? std::copysign(0, x)
                   : std::sin(std::numbers::pi_v<Wide> * part);
}

static Wide cosPi(Wide x) {
  return sinPi(0.5L - std::abs(std::remainder(x, 2)));
}

static Wide scaledErfc(Wide x) {
  if (!(x > 25))
    return std::exp(x * x) * std::erfc(x);
  // The asymptotic series.
  Wide sum = 1;
  for (int k = 9; k > 0; --k)
    sum = 1 - sum * (2 * k - 1) / (2 * x * x);
  return sum * std::numbers::inv_sqrtpi_v<Wide> / x;
}

static Wide inverseErf(Wide x) {
  if (std::abs(x) < 1)
    return x == 0 ? x : boost::math::erf_inv(x);
  return std::abs(x) == 1 ? x * INFINITY : NAN;
}

static Wide inverseErfc(Wide x) {
  return x > 0 && x < 2 ? boost::math::erfc_inv(x) : inverseErf(1 - x);
}

/// By squaring, so that it rounds as libdevice does.
template <typename Float> static Float raise(Float base, int32_t exponent) {
  Float result = 1;
  for (int64_t rest = std::abs(int64_t{exponent}); rest; rest >>= 1) {
    if (rest & 1)
      result *= base;
    base *= base;
  }
  return exponent < 0 ? 1 / result : result;
}

/// On the GPU a NaN becomes zero only between 32-bit types, and else the top
/// bit.
template <typename Int, typename Float> static Int saturate(Float value) {
  if (std::isnan(value) && (sizeof(Int) == 8 || sizeof(Float) == 8))
    return Int{1} << (sizeof(Int) * 8 - 1);
  return static_cast<Int>(
      ops::toInteger(value, sizeof(Int) * 8, std::is_signed_v<Int>));
}

/// The functions that come as `name` for f64 and `name`f for f32.
template <typename F> static void addPairs(Table &table, const char *suffix) {
  auto add = [&](std::string name, auto lambda) {
    table.add(name + suffix, lambda);
  };
  static constexpr Wide sqrt2 = std::numbers::sqrt2_v<Wide>;
#define UNARY(Name, Value) add(#Name, [](F x) { return static_cast<F>(Value); })
#define BINARY(Name) add(#Name, [](F x, F y) -> F { return std::Name(x, y); })
#define LIBM(Name) UNARY(Name, std::Name(x))
  LIBM(acos), LIBM(acosh), LIBM(asin), LIBM(asinh), LIBM(atan), LIBM(atanh);
  LIBM(cbrt), LIBM(ceil), LIBM(cos), LIBM(cosh), LIBM(erf), LIBM(erfc);
  LIBM(exp), LIBM(exp2), LIBM(expm1), LIBM(fabs), LIBM(floor), LIBM(log);
  LIBM(log10), LIBM(log1p), LIBM(log2), LIBM(logb), LIBM(nearbyint);
  LIBM(rint), LIBM(round), LIBM(sin), LIBM(sinh), LIBM(sqrt), LIBM(tan);
  LIBM(tanh), LIBM(tgamma), LIBM(trunc);
  BINARY(atan2), BINARY(copysign), BINARY(fdim), BINARY(fmod), BINARY(hypot);
  BINARY(nextafter), BINARY(pow), BINARY(remainder);
  UNARY(cospi, cosPi(x)), UNARY(sinpi, sinPi(x)), UNARY(exp10, ::exp10l(x));
  UNARY(erfinv, inverseErf(x)), UNARY(erfcinv, inverseErfc(x));
  UNARY(erfcx, scaledErfc(x)), UNARY(normcdf, std::erfc(-x / sqrt2) / 2);
  UNARY(normcdfinv, -sqrt2 * inverseErfc(2 * Wide{x}) + 0);
  UNARY(rcbrt, 1 / std::cbrt(Wide{x})), UNARY(rsqrt, 1 / std::sqrt(Wide{x}));
  UNARY(j0, ::j0(x)), UNARY(j1, ::j1(x)), UNARY(y0, ::y0(x));
  UNARY(y1, ::y1(x));
#undef LIBM
#undef BINARY
#undef UNARY
  add("lgamma", [](F x) {
    int sign = 0; // Plain lgamma() keeps it in a global.
    return static_cast<F>(::lgamma_r(x, &sign));
  });
  add("jn",
      [](int n, F x) { return static_cast<F>(n < 0 ? NAN : ::jn(n, x)); });
  add("yn",
      [](int n, F x) { return static_cast<F>(n < 0 ? NAN : ::yn(n, x)); });
  add("fma", [](F x, F y, F z) { return std::fma(x, y, z); });
  add("fmax", [](F x, F y) { return F(ops::extremum(x, y, true, false)); });
  add("fmin", [](F x, F y) { return F(ops::extremum(x, y, false, false)); });
  add("powi", [](F x, int n) { return raise(x, n); });
  add("ldexp", [](F x, int n) { return std::ldexp(x, n); });
  add("scalbn", [](F x, int n) { return std::scalbn(x, n); });
  add("ilogb", [](F x) { return std::isnan(x) ? INT_MIN : std::ilogb(x); });
  add("llrint", [](F x) { return saturate<int64_t>(std::rint(x)); });
  add("llround", [](F x) { return saturate<int64_t>(std::round(x)); });
  add("frexp", [](F x, int *exponent) { return std::frexp(x, exponent); });
  add("modf", [](F x, F *whole) { return std::modf(x, whole); });
  add("remquo", [](F x, F y, int *quotient) {
    *quotient = 0;
    F rest = std::remquo(x, y, quotient);
    *quotient %= 8;
    return rest;
  });
  add("sincos", [](F x, F *s, F *c) { *s = std::sin(x), *c = std::cos(x); });
  add("sincospi", [](F x, F *s, F *c) { *s = F(sinPi(x)), *c = F(cosPi(x)); });

  std::string letter = *suffix ? "f" : "d";
  table.add("isnan" + letter, [](F x) -> int { return std::isnan(x); });
  table.add("isinf" + letter, [](F x) -> int { return std::isinf(x); });
  table.add("signbit" + letter, [](F x) -> int { return std::signbit(x); });
  table.add(*suffix ? "finitef" : "isfinited",
            [](F x) -> int { return std::isfinite(x); });
}

template <Rounding Mode, FloatKind Kind, typename Float>
static Float compute(Float a, Float b = 0, Float c = 0) {
  using Bits = BitsOf<Float>;
  return std::bit_cast<Float>(static_cast<Bits>(ops::floatOp(
      Kind, sizeof(Float) == 4 ? Format::F32 : Format::F64, Mode, false,
      std::bit_cast<Bits>(a), std::bit_cast<Bits>(b), std::bit_cast<Bits>(c))));
}

template <Rounding Mode, typename To, typename From> static To convert(From x) {
  if constexpr (std::is_integral_v<To>) {
    return saturate<To>(Mode == Rounding::Zero   ? std::trunc(x)
                        : Mode == Rounding::Down ? std::floor(x)
                        : Mode == Rounding::Up   ? std::ceil(x)
                                                 : std::rint(x));
  } else {
    Wide value = x; // Exactly, whatever its type.
    auto nearest = static_cast<To>(value);
    bool down = Mode == Rounding::Down || (Mode == Rounding::Zero && value > 0);
    if (Mode == Rounding::Nearest ||
        (down ? nearest <= value : nearest >= value))
      return nearest;
    return std::nextafter(nearest,
                          static_cast<To>(down ? -INFINITY : INFINITY));
  }
}

/// The functions of one float type whose names end in a rounding mode.
template <Rounding Mode, typename F>
static void addRounded(Table &table, const std::string &mode) {
  using enum FloatKind;
  bool isSingle = sizeof(F) == 4;
  std::string letter = isSingle ? "f" : "d",
              type = isSingle ? "float" : "double";
  auto add = [&](const std::string &name, auto lambda) {
    table.add(name + mode, lambda);
  };
  add(letter + "add", [](F x, F y) { return compute<Mode, Add>(x, y); });
  add(letter + "sub", [](F x, F y) { return compute<Mode, Sub>(x, y); });
  add(letter + "mul", [](F x, F y) { return compute<Mode, Mul>(x, y); });
  add(letter + "div", [](F x, F y) { return compute<Mode, Div>(x, y); });
  add(letter + "rcp", [](F x) { return compute<Mode, Div>(F{1}, x); });
  add(letter + "sqrt", [](F x) { return compute<Mode, Sqrt>(x); });
  add(isSingle ? "fmaf" : "fma",
      [](F x, F y, F z) { return compute<Mode, Fma>(x, y, z); });
  auto addConversions = [&]<typename Other>(const std::string &name, Other) {
    add(type + "2" + name, [](F x) { return convert<Mode, Other>(x); });
    add(name + "2" + type, [](Other x) { return convert<Mode, F>(x); });
  };
  addConversions("int", int32_t{});
  addConversions("uint", uint32_t{});
  addConversions("ll", int64_t{});
  addConversions("ull", uint64_t{});
  add("double2float", [](double x) { return convert<Mode, float>(x); });
}

template <typename Bits> static Bits reverseBits(Bits bits) {
  Bits reversed = 0;
  for (unsigned i = 0; i < sizeof(Bits) * 8; ++i, bits >>= 1)
    reversed = reversed << 1 | (bits & 1);
  return reversed;
}

/// The functions that come as `name` for 32 bits and `name`ll for 64.
template <typename Bits>
static void addBitCounts(Table &table, const std::string &suffix) {
  table.add("brev" + suffix, [](Bits x) { return reverseBits(x); });
  table.add("clz" + suffix, [](Bits x) { return std::countl_zero(x); });
  table.add("popc" + suffix, [](Bits x) { return std::popcount(x); });
  table.add("ffs" + suffix,
            [](Bits x) { return x ? std::countr_zero(x) + 1 : 0; });
}

/// The functions that come as `name` if signed and u`name` if not.
template <typename I, typename L, typename Double>
static void addIntegers(Table &table, const std::string &prefix) {
  auto add = [&](const char *name, auto lambda) {
    table.add(prefix + name, lambda);
  };
  add("max", [](I x, I y) { return std::max(x, y); });
  add("min", [](I x, I y) { return std::min(x, y); });
  add("llmax", [](L x, L y) { return std::max(x, y); });
  add("llmin", [](L x, L y) { return std::min(x, y); });
  add("hadd", [](I x, I y) { return I((L{x} + y) >> 1); });
  add("rhadd", [](I x, I y) { return I((L{x} + y + 1) >> 1); });
  add("mulhi", [](I x, I y) { return I(L{x} * y >> 32); });
  add("mul64hi", [](L x, L y) { return L(Double{x} * y >> 64); });
  add("mul24", [](I x, I y) { return I(L{x << 8 >> 8} * (y << 8 >> 8)); });
  add("sad", [](I x, I y, uint32_t z) {
    return uint32_t(L{std::max(x, y)} - std::min(x, y) + z);
  });
}

static void addSingles(Table &table) {
  for (const char *name : {"cosf", "sinf", "tanf", "sincosf", "expf", "exp10f",
                           "logf", "log2f", "log10f"})
    table["__nv_fast_" + std::string(name)] =
        table["__nv_" + std::string(name)];
  table.add("fast_powf", [](float x, float y) {
    return static_cast<float>(std::exp2(y * std::log2(double{x})));
  });
  table.add("fast_fdividef", [](float x, float y) {
    return compute<Rounding::Approx, FloatKind::Div>(x, y);
  });
  table["__nv_frsqrt_rn"] = table["__nv_rsqrtf"];
  table.add("saturatef", [](float x) { return x > 0 ? std::min(x, 1.f) : 0; });
  table.add("abs", [](uint32_t x) { return std::min(x, -x); });
  table.add("llabs", [](uint64_t x) { return std::min(x, -x); });
  table.add("byte_perm", [](uint32_t x, uint32_t y, uint32_t selector) {
    uint64_t bytes = uint64_t{y} << 32 | x;
    uint32_t result = 0;
    for (unsigned i = 0; i < 4; ++i, selector >>= 4)
      result |= uint32_t{uint8_t(bytes >> (selector & 7) * 8)} << i * 8;
    return result;
  });
  table.add("float2half_rn",
            [](float x) { return uint16_t(encode(Format::F16, x)); });
  table.add("half2float", [](uint32_t x) { return decode(Format::F16, x); });
  table.add("float_as_int", [](float x) { return std::bit_cast<int32_t>(x); });
  table.add("int_as_float", [](int32_t x) { return std::bit_cast<float>(x); });
  table.add("double_as_longlong",
            [](double x) { return std::bit_cast<int64_t>(x); });
  table.add("longlong_as_double",
            [](int64_t x) { return std::bit_cast<double>(x); });
  table.add("double2hiint",
            [](double x) { return int32_t(std::bit_cast<int64_t>(x) >> 32); });
  table.add("double2loint",
            [](double x) { return int32_t(std::bit_cast<int64_t>(x)); });
  table.add("hiloint2double", [](uint32_t high, uint32_t low) {
    return std::bit_cast<double>(uint64_t{high} << 32 | low);
  });
}

template <typename Float> static void addFloats(Table &table) {
  addPairs<Float>(table, sizeof(Float) == 4 ? "f" : "");
  addRounded<Rounding::Nearest, Float>(table, "_rn");
  addRounded<Rounding::Zero, Float>(table, "_rz");
  addRounded<Rounding::Down, Float>(table, "_rd");
  addRounded<Rounding::Up, Float>(table, "_ru");
}

static Table makeTable() {
  Table table;
  addFloats<float>(table);
  addFloats<double>(table);
  addBitCounts<uint32_t>(table, "");
  addBitCounts<uint64_t>(table, "ll");
  addIntegers<int32_t, int64_t, __int128_t>(table, "");
  addIntegers<uint32_t, uint64_t, __uint128_t>(table, "u");
  addSingles(table);
  return table;
}

void *smalti::emu::findLibdeviceFunction(std::string_view symbol) {
  if (!symbol.starts_with("__nv_"))
    return nullptr;
  static const Table table = makeTable();
  auto found = table.find(symbol);
  return found == table.end() ? nullptr : found->second;
}

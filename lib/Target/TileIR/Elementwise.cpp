// Translates arithmetic and comparisons. Where Tile IR leaves a result open, as
// of a shift that is too long, it is the one that the tile language has.

#include "Translator.h"

using namespace mlir;

namespace smalti::tileir {

using arith::CmpFPredicate;
using arith::CmpIPredicate;
using simt::FloatKind;

namespace {
struct Row {
  Opcode opcode;
  StringRef name;
  /// The op for unsigned integers, if it is another.
  StringRef unsignedName;
  /// What stands for it when it flushes, or rounds in another way.
  std::optional<FloatKind> kind;
};
} // namespace

static constexpr Row rows[] = {
    {Opcode::AbsF, "math.absf"},
    {Opcode::AbsI, "math.absi"},
    {Opcode::AddF, "arith.addf", {}, FloatKind::Add},
    {Opcode::AddI, "arith.addi"},
    {Opcode::AndI, "arith.andi"},
    {Opcode::Atan2, "math.atan2"},
    {Opcode::Ceil, "math.ceil"},
    {Opcode::Cos, "math.cos"},
    {Opcode::CosH, "math.cosh"},
    {Opcode::DivF, "arith.divf", {}, FloatKind::Div},
    {Opcode::DivI, "arith.divsi", "arith.divui"},
    {Opcode::Exp, "math.exp", {}, FloatKind::Exp},
    {Opcode::Exp2, "math.exp2", {}, FloatKind::Exp2},
    {Opcode::Floor, "math.floor"},
    {Opcode::Fma, "math.fma", {}, FloatKind::Fma},
    {Opcode::Log, "math.log"},
    {Opcode::Log2, "math.log2"},
    {Opcode::MaxF, "arith.maxnumf", {}, FloatKind::Max},
    {Opcode::MaxI, "arith.maxsi", "arith.maxui"},
    {Opcode::MinF, "arith.minnumf", {}, FloatKind::Min},
    {Opcode::MinI, "arith.minsi", "arith.minui"},
    {Opcode::MulF, "arith.mulf", {}, FloatKind::Mul},
    {Opcode::MulI, "arith.muli"},
    {Opcode::NegF, "arith.negf"},
    {Opcode::OrI, "arith.ori"},
    {Opcode::PowF, "math.powf"},
    {Opcode::RemF, "arith.remf"},
    {Opcode::RemI, "arith.remsi", "arith.remui"},
    {Opcode::Rsqrt, "math.rsqrt", {}, FloatKind::Rsqrt},
    {Opcode::Sin, "math.sin"},
    {Opcode::SinH, "math.sinh"},
    {Opcode::Sqrt, "math.sqrt", {}, FloatKind::Sqrt},
    {Opcode::SubF, "arith.subf", {}, FloatKind::Sub},
    {Opcode::SubI, "arith.subi"},
    {Opcode::Tan, "math.tan"},
    {Opcode::TanH, "math.tanh", {}, FloatKind::Tanh},
    {Opcode::XOrI, "arith.xori"}};

static Value applyRow(TileBuilder &b, const Op &op, ValueRange operands) {
  const Row &row = *llvm::find_if(
      rows, [&](const Row &each) { return each.opcode == op.opcode; });
  mlir::Type type = operands[0].getType();
  bool isSingle = getElementTypeOrSelf(type).isF32();
  bool isExtremum = row.kind == FloatKind::Max || row.kind == FloatKind::Min;
  bool flushes = isSingle && op.hasFlag(isExtremum);
  // The first six modes have the same numbers in both.
  auto rounding = simt::Rounding(op.rounding);
  if (op.rounding == Rounding::Full && row.kind != FloatKind::Div)
    rounding = simt::Rounding::Nearest;

  Value result;
  if (row.kind && (flushes || rounding != simt::Rounding::Nearest)) {
    result =
        simt::FloatOp::create(b, type, *row.kind, operands, rounding, flushes);
  } else {
    bool isUnsigned = !op.isSigned && !row.unsignedName.empty();
    result = b.OpBuilder::create(
                  b.getLoc(),
                  b.getStringAttr(isUnsigned ? row.unsignedName : row.name),
                  operands, type)
                 ->getResult(0);
  }
  if (isExtremum && op.hasFlag(0))
    result = b.select(b.compare(CmpFPredicate::UNO, operands[0], operands[1]),
                      b.real(type, NAN), result);
  return result;
}

static Value compareIntegers(TileBuilder &b, const Op &op, Value x, Value y) {
  using enum CmpIPredicate;
  static constexpr CmpIPredicate predicates[2][6] = {
      {eq, ne, ult, ule, ugt, uge}, {eq, ne, slt, sle, sgt, sge}};
  // Extending the sign keeps both orders. Bounds are often checked in 64 bits.
  Value narrowX = findNarrow(b, x), narrowY = findNarrow(b, y);
  if (narrowX && narrowY)
    std::tie(x, y) = std::pair(narrowX, narrowY);
  return b.compare(predicates[op.isSigned][op.relation], x, y);
}

static Value compareFloats(TileBuilder &b, const Op &op, Value x, Value y) {
  using enum CmpFPredicate;
  static constexpr CmpFPredicate predicates[2][6] = {
      {UEQ, UNE, ULT, ULE, UGT, UGE}, {OEQ, ONE, OLT, OLE, OGT, OGE}};
  return b.compare(predicates[op.isOrdered][op.relation], x, y);
}

static Value shift(TileBuilder &b, const Op &op, Value x, Value count) {
  unsigned last = getElementTypeOrSelf(x).getIntOrFloatBitWidth() - 1;
  if (op.isSigned)
    return b.apply<arith::ShRSIOp>(x, b.apply<arith::MinUIOp>(count, last));
  // Without this bound, LLVM drops the select and the count's upper 32 bits.
  Value bounded = b.apply<arith::MinUIOp>(count, last + 1);
  Value shifted = op.opcode == Opcode::ShLI
                      ? b.apply<arith::ShLIOp>(x, bounded)
                      : b.apply<arith::ShRUIOp>(x, bounded);
  return b.select(b.compare(CmpIPredicate::ule, count, last), shifted,
                  b.integer(x.getType(), 0));
}

/// The sign comes from the exponent's parity, which a float may not keep.
static Value raise(TileBuilder &b, Value base, Value exponent) {
  mlir::Type element = getElementTypeOrSelf(base);
  mlir::Type real = element.isF64() ? element : b.getF32Type();
  Value wide = b.cast<arith::ExtFOp>(base, real);
  Value size = b.apply<math::PowFOp>(math::AbsFOp::create(b, wide),
                                     b.cast<arith::SIToFPOp>(exponent, real));
  Value isOdd = resize(b, exponent, 1);
  return b.cast<arith::TruncFOp>(
      b.select(isOdd, b.apply<math::CopySignOp>(size, wide), size), element);
}

Value Translator::compute(const Op &op) {
  Values operands = get(op.operands);
  Value x = operands.front(), y = operands.back();
  switch (op.opcode) {
  case Opcode::CmpI:
    return compareIntegers(b, op, x, y);
  case Opcode::CmpF:
    if (Element element = type(op.operands[0]).element; element > Element::F64)
      for (Value *each : {&x, &y})
        *each = convertFloat(b, *each, element, Element::F32);
    return compareFloats(b, op, x, y);
  case Opcode::ShLI:
  case Opcode::ShRI:
    return shift(b, op, x, y);
  case Opcode::NegI:
    return b.apply<arith::SubIOp>(b.integer(x.getType(), 0), x);
  case Opcode::MulHiI:
    return arith::MulUIExtendedOp::create(b, x, y).getHigh();
  case Opcode::PowI:
    return raise(b, x, y);
  case Opcode::DivI:
    if (op.rounding == Rounding::Up)
      return op.isSigned ? b.apply<arith::CeilDivSIOp>(x, y)
                         : b.apply<arith::CeilDivUIOp>(x, y);
    if (op.rounding == Rounding::Down && op.isSigned)
      return b.apply<arith::FloorDivSIOp>(x, y);
    break;
  default:
    break;
  }
  return applyRow(b, op, operands);
}

} // namespace smalti::tileir

// Translates the types of elements, and the conversions between them.

#include "Translator.h"

using namespace mlir;

namespace smalti::tileir {

static std::optional<tile::FloatCode> getCode(Element element) {
  switch (element) {
  case Element::E8M0:
    return tile::FloatCode::E8M0;
  case Element::E5M3:
    return tile::FloatCode::E5M3;
  case Element::E2M1:
    return tile::FloatCode::E2M1;
  default:
    return std::nullopt;
  }
}

mlir::Type getElementType(Builder &b, Element element) {
  // clang-format off
  switch (element) {
  case Element::F16: return b.getF16Type();
  case Element::BF16: return b.getBF16Type();
  case Element::F32: return b.getF32Type();
  case Element::F64: return b.getF64Type();
  case Element::TF32: return b.getTF32Type();
  case Element::E4M3: return b.getType<Float8E4M3FNType>();
  case Element::E5M2: return b.getType<Float8E5M2Type>();
  default: return b.getIntegerType(getCode(element) ? 8 : getInfo(element).bits);
  }
  // clang-format on
}

mlir::Type getStoredType(Builder &b, Element element) {
  return element == Element::I1 ? b.getI8Type() : getElementType(b, element);
}

mlir::Type getValueType(ArrayRef<int64_t> shape, mlir::Type element) {
  return shape.empty() ? element : RankedTensorType::get(shape, element);
}

mlir::Type getPointerType(Builder &b) {
  return LLVM::LLVMPointerType::get(b.getContext(), 1);
}

Value resize(TileBuilder &b, Value x, unsigned bits, bool isSigned) {
  mlir::Type from = getElementTypeOrSelf(x), to = b.getIntegerType(bits);
  if (bits <= from.getIntOrFloatBitWidth())
    return b.cast<arith::TruncIOp>(x, to);
  return isSigned ? b.cast<arith::ExtSIOp>(x, to)
                  : b.cast<arith::ExtUIOp>(x, to);
}

Value findNarrow(TileBuilder &b, Value x) {
  if (!getElementTypeOrSelf(x).isInteger(64))
    return {};
  mlir::Type narrow = tile::withElement(x.getType(), b.getI32Type());
  if (APInt known; matchPattern(x, m_ConstantInt(&known)))
    return known.isSignedIntN(32) ? b.integer(narrow, known.getSExtValue())
                                  : Value();
  // Only a few ops are passed, so that long chains take no longer.
  SmallVector<Operation *, 4> changes;
  while (changes.size() < 4 &&
         isa_and_nonnull<tile::BroadcastOp, tile::ReshapeOp, tile::SplatOp>(
             x.getDefiningOp())) {
    changes.push_back(x.getDefiningOp());
    x = changes.back()->getOperand(0);
  }
  auto extension = x.getDefiningOp<arith::ExtSIOp>();
  if (!extension)
    return {};
  x = resize(b, extension.getIn(), 32);
  for (Operation *change : llvm::reverse(changes))
    x = (isa<tile::ReshapeOp>(change) ? reshape : broadcast)(
        b, x, tile::getShape(change->getResult(0)));
  return x;
}

Value toBits(TileBuilder &b, Value x, Element element) {
  return element == Element::E2M1 ? resize(b, x, 4) : b.toBits(x);
}

Value fromBits(TileBuilder &b, Value bits, Element element) {
  if (element == Element::E2M1)
    return resize(b, bits, 8, /*isSigned=*/false);
  // A tf32 is an f32 whose lowest 13 bits are zero.
  if (element == Element::TF32)
    bits = b.apply<arith::AndIOp>(bits, -(1 << 13));
  return b.fromBits(bits, getElementType(b, element));
}

static arith::RoundingModeAttr getRoundingAttr(Builder &b, Rounding rounding) {
  using enum arith::RoundingMode;
  static constexpr arith::RoundingMode modes[] = {toward_zero, downward,
                                                  upward};
  if (rounding == Rounding::Nearest)
    return {};
  return b.getAttr<arith::RoundingModeAttr>(
      rounding == Rounding::Away ? to_nearest_away
                                 : modes[llvm::to_underlying(rounding) - 1]);
}

/// An f32 holds every value of the others, but for f64.
Value convertFloat(TileBuilder &b, Value x, Element from, Element to,
                   Rounding rounding) {
  using enum Element;
  if (from == to)
    return x;
  auto as = [&](Element element) {
    return tile::withElement(x.getType(), getElementType(b, element));
  };
  if (std::optional<tile::FloatCode> code = getCode(from))
    x = tile::DecodeOp::create(b, as(F32), *code, x);
  else if (to == F16 && getInfo(from).bits == 8)
    return arith::ExtFOp::create(b, as(F16), x);
  else if (from != F64)
    x = b.cast<arith::ExtFOp>(x, b.getF32Type());

  arith::RoundingModeAttr mode = getRoundingAttr(b, rounding);
  if (std::optional<tile::FloatCode> code = getCode(to))
    return tile::EncodeOp::create(b, as(to), *code, x, mode);
  if (to == F64 || as(to) == x.getType())
    return b.cast<arith::ExtFOp>(x, getElementType(b, to));
  auto narrowed = arith::TruncFOp::create(b, as(to), x);
  if (mode)
    narrowed.setRoundingmodeAttr(mode);
  return narrowed;
}

/// Saturates, and gives zero for NaN. The op's own result is poison there.
static Value convertToInteger(TileBuilder &b, Value x, unsigned bits,
                              bool isSigned) {
  using enum arith::CmpFPredicate;
  // cuTile counts on this, as NVIDIA's compiler does it.
  if (bits == 1)
    return b.compare(UNE, x, b.real(x.getType(), 0));
  mlir::Type element = b.getIntegerType(bits);
  Value result = isSigned ? b.cast<arith::FPToSIOp>(x, element)
                          : b.cast<arith::FPToUIOp>(x, element);
  auto replaceIf = [&](arith::CmpFPredicate how, Value bound, uint64_t value) {
    result = b.select(b.compare(how, x, bound),
                      b.integer(result.getType(), int64_t(value)), result);
  };
  double limit = std::ldexp(1, int(bits - isSigned));
  uint64_t most = llvm::maskTrailingOnes<uint64_t>(bits - isSigned);
  replaceIf(OGE, b.real(x.getType(), limit), most);
  if (isSigned)
    replaceIf(OLE, b.real(x.getType(), -limit), ~most);
  replaceIf(isSigned ? UNO : ULE, isSigned ? x : b.real(x.getType(), 0), 0);
  return result;
}

Value Translator::convertElements(const Op &op) {
  Value x = get(op.operands[0]);
  Element from = type(op.operands[0]).element;
  const Type &result = type(op.results[0]);
  Element to = result.element;
  auto getArithmetic = [](Element element) {
    return element > Element::F64 ? Element::F32 : element;
  };
  switch (op.opcode) {
  case Opcode::Bitcast:
    return fromBits(b, toBits(b, x, from), to);
  case Opcode::Pack:
  case Opcode::Unpack: {
    mlir::Type bits =
        getValueType(result.shape, b.getIntegerType(getStoredBits(to)));
    return fromBits(b, tile::RepackOp::create(b, bits, toBits(b, x, from)), to);
  }
  case Opcode::FToF:
    return convertFloat(b, x, from, to, op.rounding);
  case Opcode::FToI:
    return convertToInteger(b, convertFloat(b, x, from, getArithmetic(from)),
                            result.getBits(), op.isSigned);
  case Opcode::IToF: {
    mlir::Type real = getElementType(b, getArithmetic(to));
    x = op.isSigned ? b.cast<arith::SIToFPOp>(x, real)
                    : b.cast<arith::UIToFPOp>(x, real);
    return convertFloat(b, x, getArithmetic(to), to);
  }
  default:
    return resize(b, x, result.getBits(), op.isSigned);
  }
}

} // namespace smalti::tileir

// Translates the ops that make tiles, rearrange them and multiply them.

#include "Translator.h"

using namespace mlir;

namespace smalti::tileir {

Value findUniform(TileBuilder &b, Value x) {
  if (!tile::isTile(x))
    return x;
  if (auto splat = x.getDefiningOp<tile::SplatOp>())
    return splat.getSource();
  if (SplatElementsAttr constant; matchPattern(x, m_Constant(&constant)))
    return arith::ConstantOp::create(b, constant.getSplatValue<TypedAttr>());
  return {};
}

Value reshape(TileBuilder &b, Value x, ArrayRef<int64_t> shape) {
  if (Value scalar = findUniform(b, x))
    return broadcast(b, scalar, shape);
  return shape.empty() ? tile::ItemOp::create(b, x) : b.reshape(x, shape);
}

Value broadcast(TileBuilder &b, Value x, ArrayRef<int64_t> shape) {
  Value scalar = findUniform(b, x);
  return shape.empty() ? x : b.broadcast(scalar ? scalar : x, shape);
}

/// An element takes whole bytes, but i1 elements may be packed.
static unsigned getConstantBytes(const Type &type) {
  return llvm::divideCeil(type.getBits(), 8);
}

bool isConstantOf(const Type &type, StringRef data) {
  size_t count = type.getSize(), bytes = getConstantBytes(type);
  return type.isNumbers() &&
         (data.size() == bytes || data.size() == count * bytes ||
          (type.element == Element::I1 &&
           data.size() == llvm::divideCeil(count, 8)));
}

std::vector<APInt> decodeConstant(const Type &type, StringRef data) {
  size_t count = type.getSize(), bytes = getConstantBytes(type);
  std::vector<APInt> elements;
  if (type.element == Element::I1 && data != "\xff" &&
      data.size() == llvm::divideCeil(count, 8)) {
    for (size_t index : llvm::seq(count))
      elements.emplace_back(1, data[index / 8] >> index % 8 & 1);
    return elements;
  }
  for (; !data.empty(); data = data.drop_front(bytes)) {
    uint64_t bits = 0;
    for (uint8_t byte : llvm::reverse(data.take_front(bytes)))
      bits = bits << 8 | byte;
    elements.push_back(APInt(64, bits).trunc(type.getBits()));
  }
  return elements;
}

Value Translator::makeConstant(const Op &op) {
  const Type &made = type(op.results[0]);
  if (op.opcode == Opcode::Iota)
    return resize(b, b.count(made.shape, 0), made.getBits());
  mlir::Type element = getElementType(b, made.element);
  auto tile = RankedTensorType::get(made.shape, element);
  std::vector<APInt> bits = decodeConstant(made, op.text);
  DenseElementsAttr value;
  if (auto real = dyn_cast<FloatType>(element)) {
    value = DenseElementsAttr::get(
        tile, llvm::map_to_vector(bits, [&](const APInt &each) {
          return APFloat(real.getFloatSemantics(), each);
        }));
  } else {
    for (APInt &each : bits)
      each = each.zext(element.getIntOrFloatBitWidth());
    value = DenseElementsAttr::get(tile, bits);
  }
  return arith::ConstantOp::create(
      b, made.shape.empty() ? value.getSplatValue<TypedAttr>() : value);
}

/// Related pointers move as their offsets do.
Item Translator::rearrange(const Op &op) {
  using enum Opcode;
  const Type &to = type(op.results[0]);
  Item item = items[op.operands[0]];
  if (type(op.operands[0]).shape.empty() && to.shape.empty())
    return item;
  Value x = item.elements ? item.elements : b.integer(b.getI32Type(), 0);
  Value second;
  if (op.opcode == Cat || op.opcode == Insert) {
    item.base = {};
    x = to.isPointer ? getAddresses(op.operands[0]) : x;
    second = to.isPointer ? getAddresses(op.operands[1]) : get(op.operands[1]);
  }
  mlir::Type result = getValueType(to.shape, getElementTypeOrSelf(x));
  Values indices = get(op.rest);
  for (Value &index : indices)
    index = resize(b, index, 32, /*isSigned=*/false);

  if (op.opcode == Reshape)
    x = reshape(b, x, to.shape);
  else if (op.opcode == Broadcast)
    x = broadcast(b, x, to.shape);
  else if (op.opcode == Permute)
    x = tile::PermuteOp::create(b, result, x,
                                llvm::to_vector_of<int32_t>(op.permutation));
  else if (op.opcode == Cat)
    x = tile::CatOp::create(b, result, x, second, op.number);
  else if (op.opcode == Extract)
    x = tile::ExtractOp::create(b, result, x, indices);
  else
    x = tile::InsertOp::create(b, result, x, second, indices);

  if (!to.isPointer || !to.shape.empty())
    return {x, item.base};
  return item.base ? Item{.base = offsetPointer(b, item.base, x, to.element)}
                   : fromAddresses(x);
}

/// `factor` in bf16, times the scale of the block that each element is in.
static Value applyScales(TileBuilder &b, Value factor, Value scales) {
  Shape single, whole;
  for (auto [extent, blocks] :
       llvm::zip(tile::getShape(factor), tile::getShape(scales))) {
    single.push_back(blocks);
    whole.push_back(blocks);
    if (extent == blocks)
      continue;
    single.push_back(1);
    whole.push_back(extent / blocks);
  }
  scales = broadcast(b, reshape(b, scales, single), whole);
  return b.apply<arith::MulFOp>(factor,
                                reshape(b, scales, tile::getShape(factor)));
}

Value Translator::multiply(const Op &op) {
  Values operands = get(op.operands);
  if (op.opcode == Opcode::MmaFScaled) {
    auto widen = [&](unsigned index) {
      return convertFloat(b, operands[index], type(op.operands[index]).element,
                          Element::BF16);
    };
    for (unsigned side : {0, 1}) {
      Value factor = widen(side);
      operands[side] = applyScales(b, factor, widen(3 + side));
    }
  }
  bool isInteger = op.opcode == Opcode::MmaI;
  return tile::MmaOp::create(b, operands[0], operands[1], operands[2],
                             isInteger && !op.isSigned,
                             isInteger && !op.isSecondSigned, op.hasFlag(0));
}

} // namespace smalti::tileir

// Registers the tile dialect, and holds its generated code.

#include "smalti/Dialect/Tile/TileDialect.h"

using namespace mlir;
using namespace smalti::tile;

/// One type stands for those of all extents and strides.
static ParseResult parseArrayIndexTypes(
    OpAsmParser &parser, ArrayRef<OpAsmParser::UnresolvedOperand> shape,
    ArrayRef<OpAsmParser::UnresolvedOperand> strides,
    SmallVectorImpl<Type> &shapeTypes, SmallVectorImpl<Type> &strideTypes) {
  Type type;
  if (parser.parseType(type))
    return failure();
  shapeTypes.assign(shape.size(), type);
  strideTypes.assign(strides.size(), type);
  return success();
}

static void printArrayIndexTypes(OpAsmPrinter &printer, Operation *, ValueRange,
                                 ValueRange, TypeRange shapeTypes, TypeRange) {
  printer << shapeTypes.front();
}

#include "smalti/Dialect/Tile/TileDialect.cpp.inc"
#include "smalti/Dialect/Tile/TileEnums.cpp.inc"
#include "smalti/Dialect/Tile/TileInterfaces.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "smalti/Dialect/Tile/TileTypes.cpp.inc"
#define GET_OP_CLASSES
#include "smalti/Dialect/Tile/TileOps.cpp.inc"

void TileDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "smalti/Dialect/Tile/TileTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "smalti/Dialect/Tile/TileOps.cpp.inc"
      >();
  addBytecodeInterface();
}

Operation *TileDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

ArrayRef<int64_t> smalti::tile::getShape(Value value) {
  auto tile = dyn_cast<RankedTensorType>(value.getType());
  return tile ? tile.getShape() : ArrayRef<int64_t>();
}

Type smalti::tile::withElement(Type type, Type element) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.clone(element) : element;
}

Type smalti::tile::getMaskType(Type type) {
  return withElement(type, IntegerType::get(type.getContext(), 1));
}

unsigned smalti::tile::getElementBytes(Type type) {
  unsigned bits = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  return llvm::PowerOf2Ceil(llvm::divideCeil(bits, 8));
}

int64_t smalti::tile::getTileBytes(Type type) {
  return cast<ShapedType>(type).getNumElements() * getElementBytes(type);
}

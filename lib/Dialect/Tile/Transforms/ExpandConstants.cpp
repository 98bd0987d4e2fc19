// Writes a constant tile of unequal elements as lookups in a table.

#include "Expand.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;

bool tile::needsExpansion(arith::ConstantOp op) {
  auto elements = dyn_cast<DenseIntOrFPElementsAttr>(op.getValue());
  return elements && !elements.empty() && !elements.isSplat() &&
         isa<RankedTensorType>(op.getType()) &&
         elements.getElementType().isIntOrFloat();
}

/// The elements as memory holds them, each in `bytes`.
static std::string getTable(DenseElementsAttr elements, unsigned bytes) {
  std::string table;
  auto append = [&](const APInt &bits) {
    uint64_t word = bits.getLimitedValue();
    for (unsigned byte : llvm::seq(bytes))
      table.push_back(char(byte < 8 ? word >> 8 * byte : 0));
  };
  if (elements.getElementType().isInteger())
    llvm::for_each(elements.getValues<APInt>(), append);
  else
    for (const APFloat &value : elements.getValues<APFloat>())
      append(elements.getElementType().isTF32()
                 ? APFloat(value.convertToFloat()).bitcastToAPInt()
                 : value.bitcastToAPInt());
  return table;
}

Values tile::expand(TileBuilder &b, arith::ConstantOp op) {
  auto type = cast<RankedTensorType>(op.getType());
  Type element = type.getElementType();
  unsigned bytes = getElementBytes(type);
  Type stored = b.getIntegerType(8 * bytes);
  Value positions = IotaOp::create(b, type.clone(b.getI32Type()));
  auto lookup = MapOp::create(b, TypeRange(type.clone(stored)), positions);
  Block *body =
      b.createBlock(&lookup.getRegion(), {}, b.getI32Type(), b.getLoc());
  Value table = simt::ConstantDataOp::create(
      b, getTable(cast<DenseElementsAttr>(op.getValue()), bytes), bytes);
  Value address = LLVM::GEPOp::create(b, table.getType(), stored, table,
                                      body->getArguments());
  YieldOp::create(b, LLVM::LoadOp::create(b, stored, address).getResult());
  b.setInsertionPoint(op);
  Value bits = lookup.getResult(0);
  return {element.isInteger() ? b.cast<arith::TruncIOp>(bits, element)
                              : b.fromBits(bits, element)};
}

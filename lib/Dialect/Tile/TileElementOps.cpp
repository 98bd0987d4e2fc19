// The verifiers of the ops in TileElementOps.td.

#include "smalti/Dialect/Tile/TileDialect.h"

using namespace mlir;
using namespace smalti::tile;

LogicalResult MapOp::verifyRegions() {
  if (getSources().empty() || getResults().empty() ||
      !llvm::all_equal(llvm::map_range(getSources(), isTile)))
    return emitOpError("needs sources and results, all tiles or all scalars");
  auto isElement = [](Type element, Type type) {
    return element == getElementTypeOrSelf(type) && !element.isTF32() &&
           !element.isFloat(8);
  };
  Block &body = getRegion().front();
  auto yield = dyn_cast<YieldOp>(body.back());
  if (!llvm::equal(body.getArgumentTypes(), getOperandTypes(), isElement) ||
      !yield ||
      !llvm::equal(yield.getOperandTypes(), getResultTypes(), isElement))
    return emitOpError("needs a region from elements to elements, of types "
                       "that threads compute in");
  WalkResult result = body.walk([](Operation *op) -> WalkResult {
    if (llvm::any_of(op->getOperands(), isTile) ||
        llvm::any_of(op->getResults(), isTile))
      return op->emitOpError("cannot have a tile within tile.map");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

LogicalResult EncodeOp::verify() {
  if (getCode() != FloatCode::E8M0 && getRounding() &&
      getRounding() != arith::RoundingMode::to_nearest_even)
    return emitOpError("rounds to this format only to nearest");
  return success();
}

SmallVector<StringRef> PrintOp::splitFormat() {
  SmallVector<StringRef> pieces;
  StringRef rest = getFormat();
  for (size_t at = 0; (at = rest.find('%', at)) != StringRef::npos;) {
    if (rest.substr(at).starts_with("%%")) {
      at += 2;
      continue;
    }
    size_t last = rest.find_first_not_of("0123456789 #+-.hl", at + 1);
    size_t end = std::min(last, rest.size() - 1) + 1;
    pieces.append({rest.take_front(at), rest.slice(at, end)});
    rest = rest.drop_front(end);
    at = 0;
  }
  pieces.push_back(rest);
  return pieces;
}

LogicalResult PrintOp::verify() {
  SmallVector<StringRef> pieces = splitFormat();
  if (pieces.size() != 2 * getValues().size() + 1)
    return emitOpError("needs one conversion for each value");
  for (auto [index, value] : llvm::enumerate(getValues())) {
    StringRef conversion = pieces[2 * index + 1];
    Type element = getElementTypeOrSelf(value);
    bool fits = element.isFloat()
                    ? StringRef("eEfFgGaA").contains(conversion.back())
                    : StringRef("diuoxX").contains(conversion.back()) &&
                          conversion.contains('l') == element.isInteger(64);
    if (!fits)
      return emitOpError("cannot print ") << element << " by " << conversion;
  }
  return success();
}

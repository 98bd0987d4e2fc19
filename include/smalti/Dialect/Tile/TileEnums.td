// The tile dialect's enumerations. Their numbers are part of the generic form.

#ifndef SMALTI_DIALECT_TILE_TILEENUMS_TD
#define SMALTI_DIALECT_TILE_TILEENUMS_TD

include "mlir/IR/EnumAttr.td"

def Tile_FloatCode : I32EnumAttr<"FloatCode", "format of a float in a byte", [
  I32EnumAttrCase<"E2M1", 0, "e2m1">,
  I32EnumAttrCase<"E5M3", 1, "e5m3">,
  I32EnumAttrCase<"E8M0", 2, "e8m0">
]> {
  let cppNamespace = "::smalti::tile";
}

#endif // SMALTI_DIALECT_TILE_TILEENUMS_TD

// The sched dialect's enumerations.

#ifndef SMALTI_DIALECT_SCHED_SCHEDENUMS_TD
#define SMALTI_DIALECT_SCHED_SCHEDENUMS_TD

include "mlir/IR/EnumAttr.td"

def Sched_MmaKind : I32EnumAttr<"MmaKind", "instruction for a product", [
  I32EnumAttrCase<"Fma", 0, "fma">,
  I32EnumAttrCase<"Warp", 1, "warp">,
  I32EnumAttrCase<"Warpgroup", 2, "warpgroup">
]> {
  let cppNamespace = "::smalti::sched";
}

#endif // SMALTI_DIALECT_SCHED_SCHEDENUMS_TD

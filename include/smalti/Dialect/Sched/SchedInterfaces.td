// The sched dialect's interfaces.

#ifndef SMALTI_DIALECT_SCHED_SCHEDINTERFACES_TD
#define SMALTI_DIALECT_SCHED_SCHEDINTERFACES_TD

include "mlir/IR/OpBase.td"

def Sched_ScratchOpInterface : OpInterface<"ScratchOpInterface"> {
  let cppNamespace = "::smalti::sched";
  let description = [{
    An op that needs bytes of shared memory. `sched-allocate-shared` places
    them by setting its `offset`.
  }];
  let methods = [
    InterfaceMethod<"How many bytes.", "unsigned", "getScratchBytes">,
    InterfaceMethod<"Where they are.", "std::optional<uint32_t>", "getOffset",
                    (ins), [{ return $_op.getOffset(); }]>,
    InterfaceMethod<"Places them.", "void", "setOffset",
                    (ins "uint32_t":$offset), [{ $_op.setOffset(offset); }]>,
  ];
}

#endif // SMALTI_DIALECT_SCHED_SCHEDINTERFACES_TD

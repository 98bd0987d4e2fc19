// Gives libFuzzer's inputs to the importer of Tile IR, which must either make a
// module or report an error.

#include "smalti/Target/TileIR/Import.h"

using namespace mlir;

/// A distribution's MLIR does not mark the memory that it hands out.
extern "C" [[gnu::visibility("default")]] const char *__asan_default_options() {
  return "allow_user_poisoning=0";
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  // A context takes long to make, but keeps every type that it has seen.
  constexpr unsigned runsPerContext = 1000;
  static std::optional<MLIRContext> context;
  static unsigned runs = 0;
  if (runs++ % runsPerContext == 0)
    context.emplace(MLIRContext::Threading::DISABLED)
        .printOpOnDiagnostic(false);
  bool hasError = false;
  ScopedDiagnosticHandler handler(&*context,
                                  [&](Diagnostic &) { hasError = true; });
  OwningOpRef<ModuleOp> module = smalti::tileir::importBytecode(
      llvm::toStringRef(ArrayRef(data, size)), "input", "sm_90", &*context);
  if (hasError == bool(module))
    std::abort();
  return 0;
}

// The pass that gives locations the debug scopes that LLVM needs to keep them.

#include "smalti/Conversion/SimtToNVVM/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/BinaryFormat/Dwarf.h"

namespace smalti {
#define GEN_PASS_DEF_ADDLINEINFO
#include "smalti/Conversion/SimtToNVVM/Passes.h.inc"
} // namespace smalti

using namespace mlir;

/// ptxas ends a string at any quote and refuses control characters, so those
/// are replaced. LLVM escapes the other bytes.
static LLVM::DIFileAttr getFile(FileLineColLoc place) {
  std::string name = place.getFilename().str();
  for (char &byte : name)
    if (byte == '"' || byte == '\\' || static_cast<unsigned char>(byte) < ' ')
      byte = '?';
  return LLVM::DIFileAttr::get(place.getContext(), name.empty() ? "?" : name,
                               "");
}

static DistinctAttr createId(MLIRContext *context) {
  return DistinctAttr::create(UnitAttr::get(context));
}

static void addScopes(LLVM::LLVMFuncOp function, FileLineColLoc start,
                      LLVM::DICompileUnitAttr unit) {
  MLIRContext *context = function.getContext();
  LLVM::DIFileAttr file = getFile(start);
  auto subprogram = LLVM::DISubprogramAttr::get(
      context, createId(context), unit, file, function.getNameAttr(),
      function.getNameAttr(), file, start.getLine(), start.getLine(),
      LLVM::DISubprogramFlags::Definition | LLVM::DISubprogramFlags::Optimized,
      LLVM::DISubroutineTypeAttr::get(context, {}), {}, {});

  auto addScope = [&](Location location) -> LocationAttr {
    // A call site lists its callee first.
    auto place = location->findInstanceOf<FileLineColLoc>();
    if (!place)
      return start;
    if (place.getFilename() == start.getFilename())
      return place;
    auto scope = LLVM::DILexicalBlockFileAttr::get(subprogram, getFile(place),
                                                   /*discriminator=*/0);
    return FusedLoc::get(context, {place}, scope);
  };
  DenseMap<Location, LocationAttr> scoped;
  function.getBody().walk([&](Operation *op) {
    LocationAttr &location = scoped[op->getLoc()];
    if (!location)
      location = addScope(op->getLoc());
    op->setLoc(location);
  });
  function->setLoc(FusedLoc::get(context, {start}, subprogram));
}

namespace {
struct AddLineInfo : smalti::impl::AddLineInfoBase<AddLineInfo> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    LLVM::DICompileUnitAttr unit;
    for (auto function : getOperation().getOps<LLVM::LLVMFuncOp>()) {
      auto start = function.getLoc()->findInstanceOf<FileLineColLoc>();
      if (!start || function.isExternal())
        continue;
      // Anything more than directives would make ptxas build for debugging.
      if (!unit)
        unit = LLVM::DICompileUnitAttr::get(
            createId(context), llvm::dwarf::DW_LANG_Python, getFile(start),
            StringAttr::get(context, "Smalti"), /*isOptimized=*/true,
            LLVM::DIEmissionKind::DebugDirectivesOnly);
      addScopes(function, start, unit);
    }
  }
};
} // namespace

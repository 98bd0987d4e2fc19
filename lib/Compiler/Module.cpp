// A module, the context that owns it, and its text.

#include "Checksum.h"
#include "ModuleImpl.h"

#include "smalti/Conversion/TilePipeline.h"
#include "smalti/Dialect/Simt/SimtDialect.h"
#include "smalti/Target/TileIR/Import.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace smalti;

void smalti::registerDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, cf::ControlFlowDialect,
                  func::FuncDialect, LLVM::LLVMDialect, math::MathDialect,
                  NVVM::NVVMDialect, scf::SCFDialect, simt::SimtDialect,
                  ub::UBDialect, vector::VectorDialect>();
  registerTileDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

Module::Impl::Impl() : context(MLIRContext::Threading::DISABLED) {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  op = ModuleOp::create(UnknownLoc::get(&context));
}

Module::Module() : impl(std::make_unique<Impl>()) {}
Module::Module(Module &&) noexcept = default;
Module &Module::operator=(Module &&) noexcept = default;
Module::~Module() = default;

/// The parser recurses, and would overflow the stack on far deeper text.
static constexpr int maxNesting = 256;

/// Where the brackets of `text` nest too deep, or null.
static const char *findDeepNesting(StringRef text) {
  int depth = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    StringRef rest = text.substr(i);
    if (rest.starts_with("\\") || (!inString && rest.starts_with("->")))
      ++i;
    else if (rest.front() == '"')
      inString = !inString;
    else if (inString)
      continue;
    else if (rest.starts_with("//"))
      i += std::min(rest.find_first_of("\r\n"), rest.size());
    else if (StringRef(")]}>").contains(rest.front()))
      --depth;
    else if (StringRef("([{<").contains(rest.front()) && ++depth > maxNesting)
      return rest.data();
  }
  return nullptr;
}

OwningOpRef<ModuleOp> smalti::parseModule(StringRef text, StringRef sourceName,
                                          MLIRContext *context,
                                          StringRef arch) {
  if (tileir::isBytecode(text))
    return tileir::importBytecode(text, sourceName,
                                  arch.empty() ? "sm_90" : arch, context);
  text.consume_front(byteOrderMark);
  // The parser needs a terminator, which a view may lack.
  auto copy = llvm::MemoryBuffer::getMemBufferCopy(text, sourceName);
  if (isBytecode(*copy) && isDamaged(text)) {
    emitError(FileLineColLoc::get(context, sourceName, 0, 0), damagedMessage);
    return nullptr;
  }
  const char *tooDeep =
      isBytecode(*copy) ? nullptr : findDeepNesting(copy->getBuffer());
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(copy), {});
  if (!tooDeep)
    return parseSourceFile<ModuleOp>(sources, context);
  auto [line, column] =
      sources.getLineAndColumn(SMLoc::getFromPointer(tooDeep));
  emitError(FileLineColLoc::get(context, sourceName, line, column))
      << "brackets nest more than " << maxNesting << " deep";
  return nullptr;
}

std::string smalti::printModule(ModuleOp module, bool withLocations) {
  std::string text;
  llvm::raw_string_ostream out(text);
  module.print(out, OpPrintingFlags().enableDebugInfo(withLocations));
  return text;
}

std::string Module::print(bool withLocations) const {
  std::lock_guard lock(impl->mutex);
  return printModule(*impl->op, withLocations);
}

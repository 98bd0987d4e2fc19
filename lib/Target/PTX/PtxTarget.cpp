// Drives LLVM from translation to PTX text.

#include "smalti/Target/PTX/PtxTarget.h"
#include "Optimize.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;
using namespace smalti;

/// The first version with every supported architecture, from CUDA 12.8.
static constexpr StringLiteral ptxVersion = "+ptx87";

std::string ptx::getTargetName(unsigned arch) {
  return "sm_" + std::to_string(arch) + (arch == 90 ? "a" : "");
}

/// This library has an LLVM of its own, so its options affect nobody else.
static void setOption(StringRef name, StringRef value) {
  cl::getRegisteredOptions().lookup(name)->addOccurrence(0, name, value);
}

static std::unique_ptr<TargetMachine> createMachine(unsigned arch) {
  static const Triple triple("nvptx64-nvidia-cuda");
  static const Target *target = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    setOption("nvptx-short-ptr", "true");
    std::string error;
    return TargetRegistry::lookupTarget(triple, error);
  }();
  TargetOptions options;
  // This also spells out ".rn", which keeps ptxas from contracting.
  options.AllowFPOpFusion = FPOpFusion::Strict;
  options.MCOptions.AsmVerbose = false;
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, ptx::getTargetName(arch), ptxVersion, options, std::nullopt,
      std::nullopt, CodeGenOptLevel::Default));
}

/// LLVM's own handler would print the error and exit.
static void recordError(const DiagnosticInfo *info, void *errors) {
  if (info->getSeverity() != DS_Error)
    return;
  raw_string_ostream out(*static_cast<std::string *>(errors));
  DiagnosticPrinterRawOStream printer(out);
  info->print(printer);
}

mlir::FailureOr<std::string> ptx::emitPtx(mlir::ModuleOp module,
                                          const EmitOptions &options) {
  auto fail = [&](const Twine &message) -> mlir::LogicalResult {
    return mlir::emitError(module.getLoc(), message);
  };
  std::unique_ptr<TargetMachine> machine = createMachine(options.arch);
  LLVMContext context;
  context.setDiscardValueNames(true);
  std::string errors;
  context.setDiagnosticHandlerCallBack(recordError, &errors);
  std::unique_ptr<Module> code = mlir::translateModuleToLLVMIR(
      module, context, "kernels", /*disableVerification=*/true);
  if (!code)
    return mlir::failure();
  code->setTargetTriple(machine->getTargetTriple());
  code->setDataLayout(machine->createDataLayout());
  raw_string_ostream errorStream(errors);
  if (verifyModule(*code, &errorStream))
    return fail("the kernel is not valid LLVM IR: " + errors);
  options.onStepDone("translate");

  if (Error error = linkLibdevice(*code, options.libdevicePath, options.arch))
    return fail(toString(std::move(error)));
  options.onStepDone("link");
  optimize(*code, *machine);
  if (options.llvmText)
    raw_string_ostream(*options.llvmText) << *code;
  options.onStepDone("optimize");

  SmallString<0> text;
  {
    raw_svector_ostream out(text);
    legacy::PassManager passes;
    machine->addPassesToEmitFile(passes, out, nullptr,
                                 CodeGenFileType::AssemblyFile);
    passes.run(*code);
  }
  if (!errors.empty())
    return fail("LLVM cannot compile the kernel: " + errors);
  options.onStepDone("codegen");
  return std::string(text);
}

// smalti-compile: turns a file of kernels into any later stage.

#include "smalti/Compiler/Compiler.h"
#include "smalti/Target/PTX/Assembler.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"

using namespace llvm;
using namespace smalti;

namespace {
enum class Output : std::uint8_t {
  Tile,
  Sched,
  Simt,
  Llvm,
  Ptx,
  Cubin,
  Object,
  Metadata
};

/// A file of the CUDA toolkit that CUDA_HOME names.
std::string getToolkitFile(StringRef path) {
  return (sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda") + "/" +
          path)
      .str();
}

struct Flags {
  cl::OptionCategory category{"Options"};
  cl::cat listed{category};
  cl::opt<std::string> input{cl::Positional, cl::desc("<file.mlir>"),
                             cl::init("-"), listed};
  cl::opt<std::string> output{"o", cl::desc("The output file"),
                              cl::value_desc("file"), cl::init("-"), listed};
  cl::opt<Output> emit{
      "emit", cl::desc("What to write"), cl::init(Output::Ptx), listed,
      cl::values(
          clEnumValN(Output::Tile, "tile", "The input as it was read"),
          clEnumValN(Output::Sched, "sched", "Scheduled kernels"),
          clEnumValN(Output::Simt, "simt", "What each thread does"),
          clEnumValN(Output::Llvm, "llvm", "Optimized LLVM IR"),
          clEnumValN(Output::Ptx, "ptx", "PTX (the default)"),
          clEnumValN(Output::Cubin, "cubin", "A cubin"),
          clEnumValN(Output::Object, "object", "Object code for the emulator"),
          clEnumValN(Output::Metadata, "metadata", "How to launch, as JSON"))};
  cl::opt<std::string> arch{
      "arch", cl::desc("Such as sm_90; replaces the module's smalti.arch"),
      listed};
  cl::opt<std::string> assembleFor{
      "assemble-for", cl::desc("The cubin's card, if newer than the arch"),
      listed};
  cl::opt<bool> host{"host", cl::desc("Compile for the emulator"), listed};
  cl::opt<std::string> libdevice{
      "libdevice", cl::desc("libdevice.10.bc; by default, CUDA_HOME's"),
      cl::init(getToolkitFile("nvvm/libdevice/libdevice.10.bc")), listed};
  cl::opt<std::string> ptxas{"ptxas",
                             cl::desc("The assembler; by default, CUDA_HOME's"),
                             cl::init(getToolkitFile("bin/ptxas")), listed};
  cl::opt<bool> debugWaits{"debug-waits",
                           cl::desc("Trap in an mbarrier wait that would hang"),
                           listed};
  cl::opt<bool> verifyEach{"verify-each",
                           cl::desc("Verify the IR after every pass"), listed};
  cl::opt<bool> locations{"locations",
                          cl::desc("Show source locations in MLIR"), listed};
  cl::opt<bool> verbose{
      "v", cl::desc("Print remarks, the assembler's log and each step's time"),
      listed};
};
} // namespace

static Stage getStage(Output output) {
  // In the order of Output.
  static constexpr Stage stages[] = {Stage::Tile,   Stage::Sched, Stage::Simt,
                                     Stage::Llvm,   Stage::Ptx,   Stage::Binary,
                                     Stage::Binary, Stage::Simt};
  return stages[to_underlying(output)];
}

static CompileOptions getOptions(const Flags &flags) {
  bool isHost = flags.host || flags.emit == Output::Object;
  return {.arch = flags.arch,
          .target = isHost ? Target::Host : Target::Gpu,
          .libdevicePath = flags.libdevice,
          .ptxasPath = flags.ptxas,
          .assembleFor = flags.assembleFor,
          .debugWaits = flags.debugWaits,
          .verifyEachPass = flags.verifyEach,
          .keep = {getStage(flags.emit)},
          .printLocations = flags.locations,
          .stopAfter = getStage(flags.emit)};
}

static std::string getOutput(CompileResult &result, Output output) {
  if (output == Output::Metadata)
    return result.metadata + "\n";
  if (output == Output::Ptx)
    return result.ptx;
  Stage stage = getStage(output);
  return stage == Stage::Binary ? result.binary : result.ir[stage];
}

static void printMessage(const Message &message) {
  static constexpr StringLiteral severities[] = {"note", "remark", "warning",
                                                 "error"};
  auto at = [](const SourceLocation &place) -> raw_ostream & {
    return errs() << place.file << ':' << place.line << ':' << place.column
                  << ": ";
  };
  ArrayRef<SourceLocation> chain = message.callChain;
  bool hasPlace = !chain.empty() && chain.front().line != 0;
  (hasPlace ? at(chain.front()) : errs() << "smalti-compile: ")
      << severities[to_underlying(message.severity)] << ": " << message.text
      << '\n';
  for (const SourceLocation &caller : chain.drop_front(!chain.empty()))
    at(caller) << "note: called from here\n";
}

static void report(const CompileResult &result, bool verbose) {
  bool isShown = true;
  for (const Message &message : result.messages) {
    if (message.severity != Message::Severity::Note)
      isShown = verbose || message.severity != Message::Severity::Remark;
    if (isShown)
      printMessage(message);
  }
  if (!verbose)
    return;
  errs() << result.assemblerLog;
  for (const auto &[step, seconds] : result.timings)
    errs() << formatv("{0,-10}{1,8:f1} ms\n", step, seconds * 1e3);
}

static int fail(const Twine &message) {
  printMessage({Message::Severity::Error, message.str(), {}});
  return EXIT_FAILURE;
}

int smalti::compileMain(int argc, char **argv) {
  static Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(
      argc, argv, "Compiles tile, sched or simt kernels to PTX or a cubin\n");
  if (flags.host && flags.emit == Output::Cubin)
    return fail("the host target has no cubin");

  auto input = MemoryBuffer::getFileOrSTDIN(flags.input);
  if (!input)
    return fail("cannot read " + flags.input + ": " +
                input.getError().message());
  CompileResult result =
      compile((*input)->getBuffer(), (*input)->getBufferIdentifier(),
              getOptions(flags));
  report(result, flags.verbose);
  if (!result.succeeded)
    return EXIT_FAILURE;
  if (Error error = ptx::writeFile(flags.output, getOutput(result, flags.emit)))
    return fail(toString(std::move(error)));
  return EXIT_SUCCESS;
}

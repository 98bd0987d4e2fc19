// smalti-compile: turns a file of kernels into any later stage.

#include "Tools.h"
#include "smalti/Target/PTX/Assembler.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace smalti;

static constexpr StringLiteral program = "smalti-compile";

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

struct Flags {
  cl::OptionCategory category{"Options"};
  cl::cat listed{category};
  cl::opt<std::string> input{cl::Positional, cl::desc("<MLIR or Tile IR file>"),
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
  ToolkitFlags toolkit{category};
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
          .libdevicePath = flags.toolkit.libdevice,
          .ptxasPath = flags.toolkit.ptxas,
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

static void report(const CompileResult &result, bool verbose) {
  printMessages(program, result.messages, verbose);
  if (!verbose)
    return;
  errs() << result.assemblerLog;
  for (const auto &[step, seconds] : result.timings)
    errs() << formatv("{0,-10}{1,8:f1} ms\n", step, seconds * 1e3);
}

static int fail(const Twine &message) {
  printMessages(program, {{Message::Severity::Error, message.str(), {}}},
                false);
  return EXIT_FAILURE;
}

int smalti::compileMain(int argc, char **argv) {
  static Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::SetVersionPrinter(printVersion);
  cl::ParseCommandLineOptions(
      argc, argv,
      "Compiles Tile IR, or tile, sched or simt kernels, to PTX or a cubin\n");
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

// smalti-tileiras: compiles Tile IR to a cubin, with the command line of
// NVIDIA's tileiras, for launchers that know nothing of Smalti.

#include "ModuleImpl.h"
#include "Results.h"
#include "Tools.h"

#include "smalti/Compiler/StoredKernels.h"
#include "smalti/Dialect/Tile/TileDialect.h"
#include "smalti/Target/PTX/Assembler.h"
#include "smalti/Target/TileIR/Import.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace smalti;

namespace {
struct Flags {
  cl::OptionCategory category{"Options"};
  cl::cat listed{category};
  cl::opt<std::string> input{cl::Positional, cl::desc("<Tile IR file>"),
                             cl::init("-"), listed};
  cl::opt<std::string> output{"output-file", cl::desc("The cubin to write"),
                              cl::value_desc("file"), listed};
  cl::alias o{"o", cl::desc("Stands for --output-file"), cl::aliasopt(output)};
  cl::opt<std::string> card{"gpu-name", cl::desc("Such as sm_90"), listed};
  cl::alias arch{"arch", cl::desc("Stands for --gpu-name"), cl::aliasopt(card)};
  cl::opt<unsigned> level{"opt-level", cl::desc("Has no effect"), listed};
  cl::opt<unsigned> shortLevel{"O", cl::Prefix, cl::desc("Has no effect"),
                               listed};
  cl::opt<bool> lineInfo{
      "lineinfo", cl::desc("Has no effect: lines are always recorded"), listed};
  cl::opt<bool> debug{"device-debug", cl::desc("As --lineinfo"), listed};
  cl::alias g{"g", cl::desc("Stands for --device-debug"), cl::aliasopt(debug)};
  cl::opt<std::string> hostArch{"host-arch", cl::desc("Has no effect"), listed};
  cl::opt<std::string> hostOs{"host-os", cl::desc("Has no effect"), listed};
  cl::opt<bool> listVersions{
      "list-versions", cl::desc("Print the versions that can be read"), listed};
  cl::opt<std::string> remarks{"remarks", cl::init("none"),
                               cl::desc("Any value but none reports them all"),
                               listed};
  cl::opt<std::string> remarkFormat{
      "remark-format", cl::desc("Has no effect: a file of remarks is YAML"),
      listed};
  cl::opt<std::string> remarkFile{
      "remarks-output-file", cl::desc("Where they go, if not standard error"),
      cl::value_desc("file"), listed};
  ToolkitFlags toolkit{category};
};
} // namespace

/// In the form that cuda.tile finds the user's line in.
static void print(ArrayRef<Message> messages, bool withRemarks) {
  for (const Message &message : messages) {
    ArrayRef<SourceLocation> chain = message.callChain;
    if (message.severity != Message::Severity::Error)
      printMessages("smalti-tileiras", message, withRemarks);
    else if (chain.empty() || !chain[0].line)
      errs() << "error: " << message.text << '\n';
    else
      errs() << formatv("loc(\"{0}\":{1}:{2}): error: {3}\n", chain[0].file,
                        chain[0].line, chain[0].column, message.text);
  }
}

static int fail(const Twine &message) {
  print({{Message::Severity::Error, message.str(), {}}}, false);
  return EXIT_FAILURE;
}

/// LLVM's YAML form of remarks. JSON's strings are YAML's too.
static std::string formatRemarks(ArrayRef<Message> messages) {
  std::string text;
  raw_string_ostream out(text);
  auto quoted = [](StringRef bytes) {
    return json::Value(json::isUTF8(bytes) ? bytes.str()
                                           : json::fixUTF8(bytes));
  };
  for (const Message &message : messages) {
    if (message.severity != Message::Severity::Remark)
      continue;
    out << "--- !Analysis\nPass: smalti\nName: Remark\n";
    for (const SourceLocation &place : ArrayRef(message.callChain).take_front())
      out << "DebugLoc: { File: " << quoted(place.file)
          << ", Line: " << place.line << ", Column: " << place.column << " }\n";
    out << "Function: ''\nArgs:\n  - Remark: " << quoted(message.text)
        << "\n...\n";
  }
  return text;
}

/// The newest architecture whose code the card runs, or else the card's name.
static std::string chooseArch(StringRef card) {
  unsigned number = 0;
  if (card.starts_with("sm_") && !card.drop_front(3).getAsInteger(10, number))
    for (unsigned arch = std::min(number, 200u); arch; --arch)
      if (std::string name = "sm_" + utostr(arch); simt::parseArch(name))
        return name;
  return card.str();
}

/// cuda.tile asks which versions can be read by compiling no kernel.
static CompileResult assembleNothing(const Flags &flags) {
  CompileResult result;
  ptx::Assembler ptxas(flags.toolkit.ptxas, {"--gpu-name", flags.card});
  Expected<ptx::Assembled> assembled =
      ptxas.finish(".version 8.0\n.target sm_80\n.address_size 64\n");
  result.succeeded = bool(assembled);
  if (assembled)
    result.binary = std::move(assembled->cubin);
  else
    result.messages = {
        {Message::Severity::Error, toString(assembled.takeError())}};
  return result;
}

static CompileResult compileStandalone(const MemoryBuffer &input,
                                       const Flags &flags) {
  std::string arch = chooseArch(flags.card);
  StoredFile file =
      readKernels(input.getBuffer(), input.getBufferIdentifier().str(), arch);
  if (!file.messages.empty())
    return {.messages = std::move(file.messages)};
  if (file.kernels.empty())
    return assembleNothing(flags);
  mlir::ModuleOp module = *file.module.getImpl().op;
  for (auto kernel : module.getOps<mlir::func::FuncOp>())
    kernel->setAttr(tile::standaloneAttrName,
                    mlir::UnitAttr::get(module.getContext()));
  return compile(file.module, {.arch = arch,
                               .libdevicePath = flags.toolkit.libdevice,
                               .ptxasPath = flags.toolkit.ptxas,
                               .assembleFor = flags.card});
}

int smalti::tileirasMain(int argc, char **argv) {
  static Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  // cuda.tile's cache is keyed by this text.
  cl::SetVersionPrinter([](raw_ostream &out) {
    printVersion(out);
    out << "ptxas " << getAssemblerVersion(flags.toolkit.ptxas).value_or("none")
        << '\n';
  });
  cl::ParseCommandLineOptions(
      argc, argv, "Compiles Tile IR to a cubin, in the place of tileiras\n");
  if (flags.listVersions) {
    for (unsigned minor : seq_inclusive(1u, tileir::newestMinorVersion))
      outs() << tileir::majorVersion << '.' << minor << '\n';
    return EXIT_SUCCESS;
  }
  if (flags.card.empty() || flags.output.empty())
    return fail("both --gpu-name and -o are needed");

  auto input = MemoryBuffer::getFileOrSTDIN(flags.input);
  if (!input)
    return fail("cannot read " + flags.input + ": " +
                input.getError().message());
  if (!tileir::isBytecode((*input)->getBuffer()))
    return fail((*input)->getBufferIdentifier() + " is not Tile IR bytecode");
  CompileResult result = compileStandalone(**input, flags);
  bool hasRemarks = flags.remarks != "none";
  print(result.messages, hasRemarks && flags.remarkFile.empty());
  if (!result.succeeded)
    return EXIT_FAILURE;
  if (hasRemarks && !flags.remarkFile.empty())
    if (Error error =
            ptx::writeFile(flags.remarkFile, formatRemarks(result.messages)))
      return fail(toString(std::move(error)));
  if (Error error = ptx::writeFile(flags.output, result.binary))
    return fail(toString(std::move(error)));
  return EXIT_SUCCESS;
}

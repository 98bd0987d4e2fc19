// What the command-line programs share.

#include "Tools.h"
#include "smalti/Target/TileIR/Import.h"

#include "llvm/Object/BuildID.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/Process.h"

#include <dlfcn.h>

using namespace llvm;
using namespace smalti;

/// A file of the CUDA toolkit that CUDA_HOME names.
static std::string getToolkitFile(StringRef path) {
  return (sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda") + "/" +
          path)
      .str();
}

ToolkitFlags::ToolkitFlags(cl::OptionCategory &category)
    : libdevice("libdevice",
                cl::desc("libdevice.10.bc; by default, CUDA_HOME's"),
                cl::init(getToolkitFile("nvvm/libdevice/libdevice.10.bc")),
                cl::cat(category)),
      ptxas("ptxas", cl::desc("The assembler; by default, CUDA_HOME's"),
            cl::init(getToolkitFile("bin/ptxas")), cl::cat(category)) {}

void smalti::printVersion(raw_ostream &out) {
  Dl_info library;
  dladdr(reinterpret_cast<void *>(&printVersion), &library);
  auto file = cantFail(object::ObjectFile::createObjectFile(library.dli_fname));
  out << "Smalti " SMALTI_VERSION ", build "
      << toHex(object::getBuildID(file.getBinary()), /*LowerCase=*/true)
      << formatv("\nReads Tile IR {0}.1 to {0}.{1}\n", tileir::majorVersion,
                 tileir::newestMinorVersion);
}

static raw_ostream &printPlace(const SourceLocation &place) {
  errs() << place.file;
  if (place.line)
    errs() << ':' << place.line << ':' << place.column;
  return errs() << ": ";
}

void smalti::printMessages(StringRef program, ArrayRef<Message> messages,
                           bool withRemarks) {
  static constexpr StringLiteral severities[] = {"note", "remark", "warning",
                                                 "error"};
  bool isShown = true;
  for (const Message &message : messages) {
    if (message.severity != Message::Severity::Note)
      isShown = withRemarks || message.severity != Message::Severity::Remark;
    if (!isShown)
      continue;
    ArrayRef<SourceLocation> chain = message.callChain;
    printPlace(chain.empty() ? SourceLocation{program.str()} : chain.front())
        << severities[to_underlying(message.severity)] << ": " << message.text
        << '\n';
    for (const SourceLocation &caller : chain.drop_front(!chain.empty()))
      printPlace(caller) << "note: called from here\n";
  }
}

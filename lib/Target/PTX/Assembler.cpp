// Runs ptxas and reads its log.
//
// nvJitLink would spare a process, but it always assembles relocatable code, in
// which setmaxnreg is ignored.

#include "smalti/Target/PTX/Assembler.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

using namespace llvm;
using namespace smalti;

static std::string readFile(const Twine &path) {
  auto file = MemoryBuffer::getFile(path);
  return file ? (*file)->getBuffer().str() : "";
}

/// Runs ptxas on `ptx`, in a temporary folder.
static Expected<ptx::Assembled> runPtxas(StringRef program, StringRef ptx,
                                         ArrayRef<StringRef> options) {
  if (program.empty())
    return createStringError("a cubin needs ptxas, which was not found");
  SmallString<64> folder;
  if (std::error_code error = sys::fs::createUniqueDirectory("smalti", folder))
    return createStringError("cannot make a temporary folder for ptxas: " +
                             error.message());
  scope_exit removeFolder(
      [&] { std::ignore = sys::fs::remove_directories(folder); });
  std::string input = (folder + "/kernels.ptx").str();
  std::string output = (folder + "/kernels.cubin").str();
  std::string log = (folder + "/log").str();
  if (Error error = ptx::writeFile(input, ptx))
    return error;

  SmallVector<StringRef> arguments = {program, input, "-o", output};
  append_range(arguments, options);
  std::string cause;
  int status = sys::ExecuteAndWait(program, arguments, std::nullopt,
                                   {StringRef(), log, log}, /*SecondsToWait=*/0,
                                   /*MemoryLimit=*/0, &cause);
  if (status < 0)
    return createStringError("cannot run " + program + ": " + cause);
  if (status > 0)
    return createStringError(program + " failed:\n" + readFile(log));
  return ptx::Assembled{readFile(output), readFile(log)};
}

Error ptx::writeFile(StringRef path, StringRef bytes) {
  std::error_code error;
  raw_fd_ostream out(path, error);
  if (!error) {
    (out << bytes).flush();
    error = out.error();
    // The stream would abort the process over an error that it still holds.
    out.clear_error();
  }
  if (error)
    return createStringError("cannot write " + path + ": " + error.message());
  return Error::success();
}

std::optional<std::string>
smalti::getAssemblerVersion(const std::string &path) {
  auto result = expectedToOptional(runPtxas(path, "", {"--version"}));
  if (!result)
    return std::nullopt;
  // "Cuda compilation tools, release 13.0, V13.0.88"
  StringRef version = StringRef(result->log).split(", V").second;
  version = version.take_while([](char c) { return isDigit(c) || c == '.'; });
  return version.empty() ? std::nullopt : std::optional(version.str());
}

Expected<ptx::Assembled> ptx::assemble(StringRef program, StringRef ptx,
                                       StringRef target) {
  Expected<Assembled> result =
      runPtxas(program, ptx, {"--gpu-name", target, "-lineinfo", "--verbose"});
  if (result && result->cubin.empty())
    return createStringError(program + " wrote no cubin");
  return result;
}

/// Reads the number that comes before `unit` in `line`, if there is one.
static void readCount(StringRef line, StringRef unit, unsigned &count) {
  size_t end = line.find(unit);
  if (end != StringRef::npos)
    to_integer(line.take_front(end).rsplit(' ').second, count, 10);
}

std::vector<KernelResources> ptx::parseResources(StringRef log) {
  std::vector<KernelResources> kernels;
  // The functions that a kernel calls have figures of their own.
  bool inKernel = false;
  for (StringRef line : split(log, '\n')) {
    StringRef entry = line.split("Compiling entry function '").second;
    if (!entry.empty())
      kernels.push_back({entry.split('\'').first.str()});
    if (kernels.empty())
      continue;
    KernelResources &kernel = kernels.back();
    if (line.contains("Function properties for "))
      inKernel = line.rsplit(' ').second == kernel.symbol;
    if (!inKernel)
      continue;
    readCount(line, " registers", kernel.registers);
    readCount(line, " bytes stack frame", kernel.stackBytes);
    readCount(line, " bytes spill stores", kernel.spillStoreBytes);
    readCount(line, " bytes spill loads", kernel.spillLoadBytes);
  }
  return kernels;
}

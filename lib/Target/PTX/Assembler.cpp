// Runs ptxas and reads its log.
//
// ptxas sets itself up for most of a small kernel's time, and only then opens
// its input. So it is started at once, on an empty file whose lease holds it at
// that point until the PTX has been written.
//
// nvJitLink would spare a process, but it always assembles relocatable code, in
// which setmaxnreg is ignored.

#include "smalti/Target/PTX/Assembler.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <csignal>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace llvm;
using namespace smalti;

static std::string readFile(const Twine &path) {
  auto file = MemoryBuffer::getFile(path);
  return file ? (*file)->getBuffer().str() : "";
}

/// ptxas touches some 20 MB of fresh heap. In huge pages, that takes a fifth
/// less of a small kernel's time.
static constexpr StringLiteral heapSettings =
    "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216";

ptx::Assembler::Assembler(StringRef program, ArrayRef<StringRef> options)
    : program(program), options(options.begin(), options.end()) {
  startError = sys::fs::createUniqueDirectory("smalti", folder);
  if (startError) {
    folder.clear();
    return;
  }
  startError = sys::fs::openFileForWrite(folder + "/ptx", input);
  // With no owner, the file sends no signal when ptxas comes to open it.
  if (!startError && fcntl(input, F_SETLEASE, F_WRLCK) == 0 &&
      fcntl(input, F_SETOWN, 0) == 0)
    startError = start();
}

ptx::Assembler::~Assembler() {
  stop();
  if (input >= 0)
    close(input);
  if (!folder.empty())
    std::ignore = sys::fs::remove_directories(folder);
}

void ptx::Assembler::stop() {
  if (process) {
    kill(process, SIGKILL);
    wait();
  }
}

std::error_code ptx::Assembler::start() {
  std::vector<std::string> words = {program, (folder + "/ptx").str(), "-o",
                                    (folder + "/cubin").str()};
  llvm::append_range(words, options);
  SmallVector<char *> arguments;
  for (std::string &word : words)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::string heap = heapSettings.str();
  SmallVector<char *> variables = {heap.data()};
  for (char **variable = environ; variable && *variable; ++variable)
    variables.push_back(*variable);
  variables.push_back(nullptr);

  std::string log = (folder + "/log").str();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  scope_exit destroy([&] { posix_spawn_file_actions_destroy(&actions); });
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
                                   O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  int error = posix_spawn(&child, program.c_str(), &actions, nullptr,
                          arguments.data(), variables.data());
  process = error ? 0 : child;
  return {error, std::generic_category()};
}

std::error_code ptx::Assembler::handOver(StringRef ptx) {
  raw_fd_ostream out(input, /*shouldClose=*/false, /*unbuffered=*/true);
  out << ptx;
  if (std::error_code error = out.error()) {
    out.clear_error();
    return error;
  }
  if (fcntl(input, F_SETLEASE, F_UNLCK) == 0 && process)
    return {};
  // The file system has no leases, or this one ran out.
  stop();
  return start();
}

int ptx::Assembler::wait() {
  int status = 0;
  sys::RetryAfterSignal(-1, waitpid, std::exchange(process, 0), &status, 0);
  return status;
}

/// Leaves the process to be waited for.
bool ptx::Assembler::endsWithin(double seconds) const {
  using namespace std::chrono;
  while (steady_clock::now() - started < duration<double>(seconds)) {
    siginfo_t info{};
    if (waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        info.si_pid != 0)
      return true;
    std::this_thread::sleep_for(1ms);
  }
  return false;
}

Expected<ptx::Assembled> ptx::Assembler::finish(StringRef ptx,
                                                double timeoutSeconds) {
  if (program.empty())
    return createStringError("a cubin needs ptxas, which was not found");
  if (!startError)
    startError = handOver(ptx);
  if (startError)
    return createStringError("cannot run " + program + ": " +
                             startError.message());
  if (timeoutSeconds > 0 && !endsWithin(timeoutSeconds))
    return createStringError(std::errc::timed_out,
                             "compiling took more than %g s", timeoutSeconds);
  int status = wait();
  Assembled result = {readFile(folder + "/cubin"), readFile(folder + "/log")};
  if (status != 0)
    return createStringError(program + " failed:\n" + result.log);
  return result;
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
  auto result =
      expectedToOptional(ptx::Assembler(path, {"--version"}).finish(""));
  if (!result)
    return std::nullopt;
  // "Cuda compilation tools, release 13.0, V13.0.88"
  StringRef version = StringRef(result->log).split(", V").second;
  version = version.take_while([](char c) { return isDigit(c) || c == '.'; });
  return version.empty() ? std::nullopt : std::optional(version.str());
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

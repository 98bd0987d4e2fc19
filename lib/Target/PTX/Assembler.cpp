// Runs ptxas and reads its log.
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
#include <sys/socket.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace llvm;
using namespace smalti;

static std::string readFile(const Twine &path) {
  auto file = MemoryBuffer::getFile(path);
  return file ? (*file)->getBuffer().str() : "";
}

ptx::Assembler::Assembler(StringRef program, ArrayRef<StringRef> options)
    : program(program) {
  startError = start(options);
}

ptx::Assembler::~Assembler() {
  if (process) {
    kill(process, SIGKILL);
    wait();
  }
  if (input >= 0)
    close(input);
  if (!folder.empty())
    std::ignore = sys::fs::remove_directories(folder);
}

std::error_code ptx::Assembler::start(ArrayRef<StringRef> options) {
  SmallString<64> created;
  if (std::error_code error = sys::fs::createUniqueDirectory("smalti", created))
    return error;
  folder = created;
  // Unlike a pipe, a socket raises no signal if ptxas dies, and can be ended
  // even if a forked process holds a copy of it.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return errnoAsErrorCode();
  input = ends[0];
  scope_exit closeEnd([&] { close(ends[1]); });

  std::vector<std::string> words = {program, "-", "-o",
                                    (folder + "/cubin").str()};
  words.insert(words.end(), options.begin(), options.end());
  SmallVector<char *> arguments;
  for (std::string &word : words)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::string log = (folder + "/log").str();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  scope_exit destroy([&] { posix_spawn_file_actions_destroy(&actions); });
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  int error = posix_spawn(&child, program.c_str(), &actions, nullptr,
                          arguments.data(), environ);
  process = error ? 0 : child;
  return {error, std::generic_category()};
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
  if (startError)
    return createStringError("cannot run " + program + ": " +
                             startError.message());
  // If ptxas stops reading, its status and its log say why.
  for (ssize_t sent = 0; sent >= 0 && !(ptx = ptx.drop_front(sent)).empty();)
    sent = sys::RetryAfterSignal(-1, send, input, ptx.data(), ptx.size(),
                                 MSG_NOSIGNAL);
  shutdown(input, SHUT_WR);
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

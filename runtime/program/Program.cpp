// Drives NVRTC and nvJitLink through their C interfaces.

#include "program/Program.h"

#include <functional>
#include <memory>

using namespace smalti::rt;

using Handle = std::unique_ptr<void, std::function<void(void *)>>;

static Handle own(const Library &library, void *handle, const char *destroy) {
  return {handle,
          [&library, destroy](void *owned) { library.call(destroy, &owned); }};
}

static Built fail(std::string log, const char *function, int status) {
  if (log.empty())
    log = std::string(function) + " gave the error " + std::to_string(status);
  return {.log = std::move(log)};
}

Built smalti::rt::compileSource(const Library &nvrtc, const std::string &source,
                                const std::string &name,
                                std::span<const std::string> options,
                                CodeKind output) {
  void *program = nullptr;
  const char *const *noHeaders = nullptr;
  int status = nvrtc.call("nvrtcCreateProgram", &program, source.c_str(),
                          name.c_str(), 0, noHeaders, noHeaders);
  Handle owner = own(nvrtc, program, "nvrtcDestroyProgram");
  if (status != 0)
    return fail({}, "nvrtcCreateProgram", status);
  status = nvrtc.call("nvrtcCompileProgram", program, int(options.size()),
                      toArgv(options).data());
  std::string log = nvrtc.readText("nvrtcGetProgramLog", program);
  if (status != 0)
    return fail(log, "nvrtcCompileProgram", status);
  if (output == CodeKind::Ptx)
    return {true, nvrtc.readText("nvrtcGetPTX", program), log};
  const char *getter =
      output == CodeKind::LtoIr ? "nvrtcGetLTOIR" : "nvrtcGetCUBIN";
  return {true, nvrtc.read(getter, program), log};
}

Built smalti::rt::link(const Library &nvJitLink, std::span<const Code> inputs,
                       std::span<const std::string> options) {
  void *linker = nullptr;
  int status = nvJitLink.call("nvJitLinkCreate", &linker,
                              uint32_t(options.size()), toArgv(options).data());
  Handle owner = own(nvJitLink, linker, "nvJitLinkDestroy");
  auto refuse = [&](const char *function) {
    return fail(linker ? nvJitLink.readText("nvJitLinkGetErrorLog", linker)
                       : "",
                function, status);
  };
  if (status != 0)
    return refuse("nvJitLinkCreate");
  for (const auto &[kind, name, bytes] : inputs) {
    status =
        nvJitLink.call("nvJitLinkAddData", linker, int(kind), bytes.c_str(),
                       bytes.size() + (kind == CodeKind::Ptx), name.c_str());
    if (status != 0)
      return {.log = name + ": " + refuse("nvJitLinkAddData").log};
  }
  status = nvJitLink.call("nvJitLinkComplete", linker);
  if (status != 0)
    return refuse("nvJitLinkComplete");
  return {true, nvJitLink.read("nvJitLinkGetLinkedCubin", linker),
          nvJitLink.readText("nvJitLinkGetInfoLog", linker)};
}

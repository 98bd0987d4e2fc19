// Compiles CUDA C++ with NVRTC, and links device code with nvJitLink. Neither
// needs a GPU, and both may be used from several threads at once.

#ifndef SMALTI_RUNTIME_PROGRAM_PROGRAM_H
#define SMALTI_RUNTIME_PROGRAM_PROGRAM_H

#include "program/Library.h"

#include <cstdint>

namespace smalti::rt {

/// The forms of device code, with nvJitLink's numbers.
enum class CodeKind : uint8_t {
  Cubin = 1,
  Ptx,
  LtoIr,
  Fatbin,
  Object,
  Archive
};

struct Code {
  CodeKind kind;
  /// What messages call it.
  std::string name;
  std::string bytes;
};

/// Makes a Cubin, Ptx or LtoIr, for which `options` must ask.
Built compileSource(const Library &nvrtc, const std::string &source,
                    const std::string &name,
                    std::span<const std::string> options, CodeKind output);

/// Makes a cubin. `options` must name the architecture.
Built link(const Library &nvJitLink, std::span<const Code> inputs,
           std::span<const std::string> options);

} // namespace smalti::rt

#endif // SMALTI_RUNTIME_PROGRAM_PROGRAM_H

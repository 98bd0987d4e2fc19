// Loads a host object into this process. Exported, and free of LLVM's types.

#ifndef SMALTI_TARGET_HOST_LOADER_H
#define SMALTI_TARGET_HOST_LOADER_H

#include "smalti/Support/Export.h"

#include <memory>
#include <string>
#include <string_view>

namespace smalti::host {

/// A kernel in executable memory, which is freed with this object.
class SMALTI_EXPORT LoadedKernel {
public:
  /// Gives the address of a function that the object calls, or null.
  using Resolver = void *(*)(const char *name);

  /// Links `object` against `resolve` (`smalti::emu::findSymbol`) and finds the
  /// kernel `name` in it. On failure, sets `error` and returns null.
  /// Thread-safe.
  static std::unique_ptr<LoadedKernel> load(std::string_view object,
                                            std::string_view name,
                                            Resolver resolve,
                                            std::string &error);
  virtual ~LoadedKernel() = default;

  /// The value for `smalti::emu::Launch::entry`.
  virtual const void *getEntry() const = 0;
};

} // namespace smalti::host

#endif // SMALTI_TARGET_HOST_LOADER_H

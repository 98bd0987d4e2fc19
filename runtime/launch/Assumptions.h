// Checks a launch against what an exported kernel was compiled to assume.

#ifndef SMALTI_RUNTIME_LAUNCH_ASSUMPTIONS_H
#define SMALTI_RUNTIME_LAUNCH_ASSUMPTIONS_H

#include "launch/Kernel.h"

namespace smalti::rt {

/// Throws std::invalid_argument if the export's parts contradict each other.
void checkExport(const smalti_export &exported);

/// Throws std::invalid_argument unless all assumptions hold. The strides among
/// `arguments` come in elements, and are left in the kernel's own unit.
void admitArguments(const smalti_export &exported,
                    std::span<int64_t> arguments);

} // namespace smalti::rt

#endif // SMALTI_RUNTIME_LAUNCH_ASSUMPTIONS_H

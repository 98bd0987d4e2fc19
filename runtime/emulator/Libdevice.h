// The host's equivalents of the functions of libdevice.

#ifndef SMALTI_RUNTIME_EMULATOR_LIBDEVICE_H
#define SMALTI_RUNTIME_EMULATOR_LIBDEVICE_H

#include <string_view>

namespace smalti::emu {

/// The function called `symbol`, such as "__nv_erfinv", or null. Those that
/// libdevice rounds exactly give its bits; the others are as precise as libm.
void *findLibdeviceFunction(std::string_view symbol);

} // namespace smalti::emu

#endif // SMALTI_RUNTIME_EMULATOR_LIBDEVICE_H

// Exact conversions for the float formats that the host lacks.

#ifndef SMALTI_RUNTIME_EMULATOR_FLOATS_H
#define SMALTI_RUNTIME_EMULATOR_FLOATS_H

#include "Abi.h"

namespace smalti::emu {

/// The value of `bits` in any float format up to F32. Bits above the format's
/// are ignored, and so are the low 13 of a TF32, as the tensor cores do.
float decode(Format type, uint32_t bits);

/// Rounds to F16, BF16, TF32, E4M3 or E5M2. The 8-bit formats saturate.
uint32_t encode(Format type, double value, Rounding mode = Rounding::Nearest);

unsigned getBytes(Format type);

} // namespace smalti::emu

#endif // SMALTI_RUNTIME_EMULATOR_FLOATS_H

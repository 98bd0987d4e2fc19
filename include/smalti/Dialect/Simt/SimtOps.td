// All ops of the simt dialect.

#ifndef SMALTI_DIALECT_SIMT_SIMTOPS_TD
#define SMALTI_DIALECT_SIMT_SIMTOPS_TD

include "smalti/Dialect/Simt/SimtArrayOps.td"
include "smalti/Dialect/Simt/SimtForeignOps.td"
include "smalti/Dialect/Simt/SimtGroupOps.td"
include "smalti/Dialect/Simt/SimtMemoryOps.td"
include "smalti/Dialect/Simt/SimtMmaOps.td"
include "smalti/Dialect/Simt/SimtThreadOps.td"

#endif // SMALTI_DIALECT_SIMT_SIMTOPS_TD

// Compiles Tile IR to a cubin, in the place of NVIDIA's tileiras.

#include "smalti/Compiler/StoredKernels.h"

int main(int argc, char **argv) { return smalti::tileirasMain(argc, argv); }

// Runs any of Smalti's passes on MLIR text.

#include "smalti/Compiler/Compiler.h"

int main(int argc, char **argv) { return smalti::optMain(argc, argv); }

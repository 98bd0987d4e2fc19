// Compiles a file of kernels to PTX, a cubin or any stage on the way.

#include "smalti/Compiler/Compiler.h"

int main(int argc, char **argv) { return smalti::compileMain(argc, argv); }

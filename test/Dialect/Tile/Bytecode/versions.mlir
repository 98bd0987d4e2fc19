// Files of every version of the dialect still open. Those in Inputs were written
// by that version, and never change.

// RUN: smalti-opt %S/Inputs/ops-v1.mlirbc | FileCheck %S/../basic.mlir
// RUN: %compile %S/Inputs/matmul-v1.mlirbc --arch sm_90 | FileCheck %s --check-prefix=PTX
// PTX: wgmma.mma_async

// RUN: smalti-opt %S/../basic.mlir --emit-bytecode | smalti-opt | FileCheck %S/../basic.mlir

// Byte 26 of a file with no checksum is twice the dialect's version, plus one.
// RUN: %python -c "import re, sys; data = bytearray(re.sub(b', crc32=.{8}', b'', sys.stdin.buffer.read())); data[26] += 2; sys.stdout.buffer.write(data)" \
// RUN:   < %S/Inputs/matmul-v1.mlirbc > %t.newer
// RUN: not smalti-compile %t.newer 2>&1 | FileCheck %s --check-prefix=NEWER
// NEWER: error: the file has version 2 of the tile dialect, and this Smalti reads up to 1

// RUN: head -c 500 %S/Inputs/matmul-v1.mlirbc > %t.cut
// RUN: not smalti-compile %t.cut 2>&1 | FileCheck %s --check-prefix=DAMAGED
// RUN: not smalti-opt %t.cut 2>&1 | FileCheck %s --check-prefix=DAMAGED
// DAMAGED: error: the file is damaged or cut short

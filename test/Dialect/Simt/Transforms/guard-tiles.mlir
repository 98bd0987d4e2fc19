// RUN: smalti-opt %s --split-input-file --verify-diagnostics --simt-guard-tiles | FileCheck %s

// CHECK-LABEL: @raises
// CHECK: simt.assert %false, "a device function raised an exception"
// CHECK-NOT: simt.exit
func.func private @raises() {
  simt.exit
  return
}
func.func @tiles() attributes {simt.kernel = #simt.launch<threads = 128>} {
  call @raises() : () -> ()
  return
}

// -----

func.func private @waits() {
  // expected-error @below {{applied to a tile cannot work together with other threads}}
  simt.sync_threads
  return
}
func.func @tiles() attributes {simt.kernel = #simt.launch<threads = 128>} {
  call @waits() : () -> ()
  return
}

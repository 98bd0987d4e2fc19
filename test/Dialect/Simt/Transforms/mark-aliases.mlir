// RUN: smalti-opt %s --split-input-file --simt-mark-aliases | FileCheck %s

// CHECK-LABEL: @alone(%arg0: !llvm.ptr<1> {llvm.noalias, llvm.readonly}, %arg1: !llvm.ptr<1> {llvm.noalias})
func.func @alone(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>)
    attributes {simt.kernel = #simt.launch<threads = 0>, simt.disjoint} {
  %v = llvm.load %in : !llvm.ptr<1> -> f32
  llvm.store %v, %out : f32, !llvm.ptr<1>
  return
}

// -----

// CHECK-LABEL: @together(%arg0: !llvm.ptr<1> {llvm.noalias, llvm.readonly}, %arg1: !llvm.ptr<1>)
func.func @together(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>)
    attributes {simt.kernel = #simt.launch<threads = 0>, simt.disjoint} {
  %v = llvm.load %in : !llvm.ptr<1> -> f32
  llvm.store %v, %out : f32, !llvm.ptr<1>
  simt.sync_threads
  return
}

// -----

// CHECK-LABEL: @waiting(%arg0: !llvm.ptr<1>)
func.func @waiting(%flag: !llvm.ptr<1>)
    attributes {simt.kernel = #simt.launch<threads = 0>, simt.disjoint} {
  %v = llvm.load %flag : !llvm.ptr<1> -> i32
  simt.sleep %v
  return
}

// -----

// CHECK-LABEL: @overlapping(%arg0: !llvm.ptr<1>)
func.func @overlapping(%in: !llvm.ptr<1>)
    attributes {simt.kernel = #simt.launch<threads = 0>} {
  %v = llvm.load %in : !llvm.ptr<1> -> f32
  return
}

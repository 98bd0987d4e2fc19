// What the ops with no schedule of their own become.

// RUN: smalti-opt %s --tile-expand | FileCheck %s

// An axis that is not cut costs nothing.
// CHECK-LABEL: @extract
// CHECK: tile.reshape {{.*}} to tensor<8x2x32xi32>
// CHECK: arith.select
// CHECK: tile.reduce {{.*}} axis 1
// CHECK: arith.ori
// CHECK-NOT: tile.reduce
// CHECK: arith.bitcast {{.*}} to tensor<8x32xf32>
func.func @extract(%t: tensor<8x64xf32>, %i: i32) attributes {tile.kernel} {
  %zero = arith.constant 0 : i32
  %p = tile.extract %t[%zero, %i] : tensor<8x64xf32> to tensor<8x32xf32>
  return
}

// CHECK-LABEL: @cat
// CHECK: %[[BOTH:.*]] = arith.select {{.*}} tensor<2x32xf32>
// CHECK: tile.reshape %[[BOTH]] : tensor<2x32xf32> to tensor<64xf32>
func.func @cat(%l: tensor<32xf32>, %r: tensor<32xf32>) attributes {tile.kernel} {
  %t = tile.cat %l, %r axis 0 : tensor<32xf32> to tensor<64xf32>
  return
}

// One step sorts the pairs. Each halving takes one, and its merge another.
// CHECK-LABEL: @two_of_eight
// CHECK-COUNT-5: tile.reduce
// CHECK-NOT: tile.reduce
func.func @two_of_eight(%t: tensor<8xi32>) attributes {tile.kernel} {
  %s = tile.sort %t axis 0 : tensor<8xi32> to tensor<2xi32>
  return
}

// CHECK-LABEL: @rounding
// CHECK-NEXT: arith.truncf %arg0 : f32 to f16
// CHECK-NEXT: arith.truncf %arg0 : f32 to bf16
// CHECK: arith.select {{.*}} : i16
func.func @rounding(%x: f32) attributes {tile.kernel} {
  %near = arith.truncf %x : f32 to f16
  %cut = arith.truncf %x toward_zero : f32 to bf16
  return
}

// CHECK-LABEL: @short_print
// CHECK: tile.print "t = {{\[\[}}%d, %d], [%d, %d]]!"
// CHECK-NEXT: return
func.func @short_print(%t: tensor<2x2xi32>) attributes {tile.kernel} {
  tile.print "t = %d!" (%t) : tensor<2x2xi32>
  return
}

// CHECK-LABEL: @long_print
// CHECK: tile.print "["
// CHECK: scf.for
// CHECK: tile.print ", "
// CHECK-COUNT-32: tile.take
// CHECK-NEXT: tile.print
// CHECK: tile.print "]"
func.func @long_print(%t: tensor<4096xi32>) attributes {tile.kernel} {
  tile.print "%d" (%t) : tensor<4096xi32>
  return
}

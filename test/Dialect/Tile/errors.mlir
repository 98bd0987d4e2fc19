// What the parsers and verifiers refuse.

// RUN: smalti-opt %s --split-input-file --verify-diagnostics

func.func @f(%t: tensor<2xf32>) {
  // expected-error @+1 {{needs a tile of one element}}
  %x = tile.item %t : tensor<2xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{maximum value is 2}}
  %x = tile.block_id 3
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @+1 {{value is positive}}
  %x = tile.assume %n divisor 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{statically shaped tensor}}
  %x = tile.iota : tensor<?xi32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{cannot change the rank}}
  %r = tile.broadcast %t : tensor<4xf32> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>) {
  // expected-error @+1 {{cannot stretch an extent of 2 to 4}}
  %r = tile.broadcast %t : tensor<2xf32> to tensor<4xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{cannot change the number of elements}}
  %r = tile.reshape %t : tensor<4xf32> to tensor<2x4xf32>
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  // expected-error @+1 {{needs an order that names each dimension once}}
  %r = tile.permute %t [1, 1] : tensor<4x4xf32> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%t: tensor<4x4xf32>) {
  // expected-error @+1 {{needs an order that names each dimension once}}
  %r = tile.permute %t [0, -1] : tensor<4x4xf32> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%t: tensor<2x4xf32>) {
  // expected-error @+1 {{shape is not the permuted one}}
  %r = tile.permute %t [1, 0] : tensor<2x4xf32> to tensor<2x4xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{requires the same element type}}
  %r = tile.reshape %t : tensor<4xf32> to tensor<4xi32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{needs one result, of its element type, per source}}
  %r = tile.reduce %t axis 0 : tensor<4xf32> to tensor<1xf16> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{takes each element twice}}
  %r = tile.reduce %t axis 0 : tensor<4xf32> to tensor<1xf32> {
  ^bb0(%a: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{yields each element once}}
  %r = tile.reduce %t axis 0 : tensor<4xf32> to tensor<1xf32> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a, %b : f32, f32
  }
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{has an axis beyond the rank}}
  %r = tile.reduce %t axis 1 : tensor<4xf32> to tensor<1xf32> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{has an axis beyond the rank}}
  %r = tile.reduce %t axis -1 : tensor<4xf32> to tensor<1xf32> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{extent one along the axis alone}}
  %r = tile.reduce %t axis 0 : tensor<4xf32> to tensor<2xf32> {
  ^bb0(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  return
}

// -----

func.func @f(%t: tensor<4xf32>, %u: tensor<8xf32>) {
  // expected-error @+1 {{needs sources of one shape}}
  %r:2 = tile.reduce %t, %u axis 0
      : tensor<4xf32>, tensor<8xf32> to tensor<1xf32>, tensor<1xf32> {
  ^bb0(%a: f32, %b: f32, %c: f32, %d: f32):
    tile.yield %a, %b : f32, f32
  }
  return
}

// -----

func.func @f(%a: tensor<4xf32>, %b: tensor<4xf32>, %c: tensor<4xf32>) {
  // expected-error @+1 {{needs operands of one rank, two or more}}
  %d = tile.mma %a, %b, %c : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
  return
}

// -----

func.func @f(%a: tensor<2x4xf32>, %b: tensor<8x2xf32>, %c: tensor<2x2xf32>) {
  // expected-error @+1 {{needs shapes MxK, KxN and MxN}}
  %d = tile.mma %a, %b, %c : tensor<2x4xf32>, tensor<8x2xf32>, tensor<2x2xf32>
  return
}

// -----

func.func @f(%a: tensor<2x4x4xf32>, %b: tensor<1x4x4xf32>, %c: tensor<2x4x4xf32>) {
  // expected-error @+1 {{needs shapes MxK, KxN and MxN}}
  %d = tile.mma %a, %b, %c : tensor<2x4x4xf32>, tensor<1x4x4xf32>, tensor<2x4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf16>, %b: tensor<4x4xbf16>, %c: tensor<4x4xf32>) {
  // expected-error @+1 {{cannot multiply 'f16' by 'bf16'}}
  %d = tile.mma %a, %b, %c : tensor<4x4xf16>, tensor<4x4xbf16>, tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xi8>, %b: tensor<4x4xi8>, %c: tensor<4x4xf32>) {
  // expected-error @+1 {{cannot accumulate 'i8' in 'f32'}}
  %d = tile.mma %a, %b, %c : tensor<4x4xi8>, tensor<4x4xi8>, tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>, %c: tensor<4x4xf16>) {
  // expected-error @+1 {{cannot accumulate 'f32' in 'f16'}}
  %d = tile.mma %a, %b, %c : tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf16>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32) {
  // expected-error @+1 {{needs an extent and a stride for each}}
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<2, f32>, i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32) {
  // expected-error @+1 {{needs an extent and a stride for each}}
  %a = tile.array %p shape [] strides [] : !tile.array<0, f32>, i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %s: i64) {
  // expected-error @+1 {{needs extents and strides of one type}}
  %a = "tile.array"(%p, %n, %s) : (!llvm.ptr<1>, i32, i64) -> !tile.array<1, f32>
  return
}

// -----

func.func @f(%a: !tile.array<1, f32>, %n: i32) {
  // expected-error @+1 {{must take its array straight from tile.array}}
  %t = tile.load %a[%n] alias 0 : !tile.array<1, f32>, i32 -> tensor<4xf32>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32) {
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, f32>, i32
  // expected-error @+1 {{needs offsets and a tile of the array's rank}}
  %t = tile.load %a[%n] alias 0 : !tile.array<1, f32>, i32 -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32) {
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, f32>, i32
  // expected-error @+1 {{needs a tile of the array's element type}}
  %t = tile.load %a[%n] alias 0 : !tile.array<1, f32>, i32 -> tensor<4xf16>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %i: i64) {
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, f32>, i32
  // expected-error @+1 {{needs offsets of the array's index type}}
  %t = tile.load %a[%i] alias 0 : !tile.array<1, f32>, i64 -> tensor<4xf32>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32) {
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, f32>, i32
  // expected-error @+1 {{needs padding of the element type}}
  %t = tile.load %a[%n] alias 0 {padding = 0 : i32} : !tile.array<1, f32>, i32 -> tensor<4xf32>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32) {
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, f32>, i32
  // expected-error @+1 {{needs padding of the element type}}
  %t = tile.load %a[%n] alias 0 {padding = "zero" : f32} : !tile.array<1, f32>, i32 -> tensor<4xf32>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32) {
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, i1>, i32
  // expected-error @+1 {{cannot access i1}}
  %t = tile.load %a[%n] alias 0 : !tile.array<1, i1>, i32 -> tensor<4xi1>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32) {
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, i24>, i32
  // expected-error @+1 {{needs elements of 1, 2, 4 or 8 bytes, not 'i24'}}
  %t = tile.load %a[%n] alias 0 : !tile.array<1, i24>, i32 -> tensor<4xi24>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32) {
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, f32>, i32
  // expected-error @+1 {{cannot have the order release}}
  %t = tile.load %a[%n] alias 0 {order = 3 : i32} : !tile.array<1, f32>, i32 -> tensor<4xf32>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %t: tensor<4xf32>) {
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, f32>, i32
  // expected-error @+1 {{cannot have the order acquire}}
  tile.store %t, %a[%n] alias 0 {order = 2 : i32} : tensor<4xf32>, !tile.array<1, f32>, i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %t: tensor<4xi32>) {
  %a = tile.array %p shape [%n] strides [%n] : !tile.array<1, f32>, i32
  // expected-error @+1 {{needs a tile of the array's element type}}
  tile.store %t, %a[%n] alias 0 : tensor<4xi32>, !tile.array<1, f32>, i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %m: i1, %v: tensor<4xf32>) {
  // expected-error @+1 {{needs a value in the shape of the offsets}}
  %x = tile.gather %p[%n] if %m else %v alias 0 : i32 -> tensor<4xf32>
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %m: tensor<4xi1>) {
  // expected-error @+1 {{the mask has the shape of the offsets}}
  "tile.scatter"(%n, %p, %n, %m) {alias = 0 : i32}
      : (i32, !llvm.ptr<1>, i32, tensor<4xi1>) -> ()
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %m: i1, %v: i1) {
  // expected-error @+1 {{cannot access i1}}
  tile.scatter %v, %p[%n] if %m alias 0 : i1, i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %m: i1, %v: f128) {
  // expected-error @+1 {{needs elements of 1, 2, 4 or 8 bytes, not 'f128'}}
  tile.scatter %v, %p[%n] if %m alias 0 : f128, i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %m: i1, %v: f32) {
  // expected-error @+1 {{cannot have the order acq_rel}}
  %x = tile.gather %p[%n] if %m else %v alias 0 {order = 4 : i32} : i32 -> f32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %m: i1, %v: f32) {
  // expected-error @+1 {{cannot have the order acquire}}
  tile.scatter %v, %p[%n] if %m alias 0 {order = 2 : i32} : f32, i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %m: i1, %v: i32) {
  // expected-error @+1 {{takes an expected value if, and only if, it is cas}}
  %x = tile.atomic cas %v, %p[%n] if %m alias 0 : i32 -> i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %m: i1, %v: i32) {
  // expected-error @+1 {{takes an expected value if, and only if, it is cas}}
  %x = tile.atomic add %v, %p[%n] if %m expected %v alias 0 : i32 -> i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %m: i1, %v: i32) {
  // expected-error @+1 {{fadd does not apply to 'i32'}}
  %x = tile.atomic fadd %v, %p[%n] if %m alias 0 : i32 -> i32
  return
}

// -----

func.func @f(%p: !llvm.ptr<1>, %n: i32, %m: i1, %v: f32) {
  // expected-error @+1 {{add does not apply to 'f32'}}
  %x = tile.atomic add %v, %p[%n] if %m alias 0 : i32 -> f32
  return
}

// -----

func.func @f(%t: tensor<8xf32>, %i: i32) {
  // expected-error @+1 {{needs a part whose extents divide the tile's}}
  %p = tile.extract %t[%i] : tensor<8xf32> to tensor<16xf32>
  return
}

// -----

func.func @f(%t: tensor<8x8xf32>, %i: i32) {
  // expected-error @+1 {{needs an index for each dimension}}
  %p = tile.insert %t, %t[%i] : tensor<8x8xf32> into tensor<8x8xf32>
  return
}

// -----

func.func @f(%t: tensor<8xf32>) {
  // expected-error @+1 {{twice as long along the axis alone}}
  %p = tile.cat %t, %t axis 0 : tensor<8xf32> to tensor<8xf32>
  return
}

// -----

func.func @f(%t: tensor<8xi32>) {
  // expected-error @+1 {{with as many bits}}
  %p = tile.repack %t : tensor<8xi32> to tensor<8xi8>
  return
}

// -----

func.func @f(%t: tensor<8xi32>) {
  // expected-error @+1 {{in the shape of the positions}}
  %p = tile.take %t[%t] : tensor<8xi32>, tensor<8xi32> -> i32
  return
}

// -----

func.func @f(%t: tensor<48xi32>) {
  // expected-error @+1 {{a power of two of a power of two}}
  %p = tile.sort %t axis 0 : tensor<48xi32> to tensor<16xi32>
  return
}

// -----

func.func @f(%t: tensor<8xi32>) {
  // expected-error @+1 {{has an axis beyond the rank}}
  %p = tile.scan %t axis 1 : tensor<8xi32> to tensor<8xi32> {
  ^bb0(%x: i32, %y: i32):
    tile.yield %x : i32
  }
  return
}

// -----

func.func @f(%t: tensor<8xi32>) {
  // expected-error @+1 {{needs a region from elements to elements}}
  %p = tile.map %t : tensor<8xi32> to tensor<8xf32> {
  ^bb0(%x: i32):
    tile.yield %x : i32
  }
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{only to nearest}}
  %p = tile.encode e2m1 %x upward : f32 to i8
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @+1 {{needs one conversion for each value}}
  tile.print "%d %" (%x) : i32
  return
}

// -----

func.func @f(%x: i64) {
  // expected-error @+1 {{cannot print 'i64' by %d}}
  tile.print "%d" (%x) : i64
  return
}

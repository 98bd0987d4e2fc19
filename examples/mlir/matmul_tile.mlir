// c = a @ b in the tile dialect: what one block computes, and nothing of how.
//
//   smalti-compile matmul_tile.mlir --arch sm_90 --emit sched
//
// The grid has a block for each 128 x 128 tile of c. An array is passed as its
// pointer, extents and strides. The attributes promise what the copy engine
// needs: arrays that are not empty, with rows at multiples of 16 bytes.

!factor = !tile.array<2, f16>
!result = !tile.array<2, f32>
!sum = tensor<128x128xf32>

func.func @matmul(
    %a_base: !llvm.ptr<1> {tile.divisor = 16 : i32},
    %a_rows: i32 {tile.positive}, %a_columns: i32 {tile.positive},
    %a_pitch: i32 {tile.divisor = 8 : i32, tile.positive}, %a_step: i32,
    %b_base: !llvm.ptr<1> {tile.divisor = 16 : i32},
    %b_rows: i32 {tile.positive}, %b_columns: i32 {tile.positive},
    %b_pitch: i32 {tile.divisor = 8 : i32, tile.positive}, %b_step: i32,
    %c_base: !llvm.ptr<1> {tile.divisor = 16 : i32},
    %c_rows: i32 {tile.positive},
    %c_columns: i32 {tile.divisor = 4 : i32, tile.positive},
    %c_pitch: i32 {tile.divisor = 4 : i32, tile.positive}, %c_step: i32)
    attributes {tile.kernel} {
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %64 = arith.constant 64 : i32
  %128 = arith.constant 128 : i32
  %zeros = arith.constant dense<0.0> : !sum
  // Each row is taken to be contiguous.
  %a = tile.array %a_base shape [%a_rows, %a_columns] strides [%a_pitch, %1] : !factor, i32
  %b = tile.array %b_base shape [%b_rows, %b_columns] strides [%b_pitch, %1] : !factor, i32
  %c = tile.array %c_base shape [%c_rows, %c_columns] strides [%c_pitch, %1] : !result, i32
  %x = tile.block_id 0
  %y = tile.block_id 1
  %row = arith.muli %x, %128 : i32
  %column = arith.muli %y, %128 : i32

  %total = scf.for %k = %0 to %a_columns step %64 iter_args(%sum = %zeros) -> !sum : i32 {
    %left = tile.load %a[%row, %k] alias 0 : !factor, i32, i32 -> tensor<128x64xf16>
    %right = tile.load %b[%k, %column] alias 1 : !factor, i32, i32 -> tensor<64x128xf16>
    %next = tile.mma %left, %right, %sum : tensor<128x64xf16>, tensor<64x128xf16>, !sum
    scf.yield %next : !sum
  }
  tile.store %total, %c[%row, %column] alias 2 : !sum, !result, i32, i32
  return
}

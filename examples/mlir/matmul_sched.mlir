// The kernel of matmul_tile.mlir, scheduled by hand for sm_90. One warpgroup
// fills a ring of four slots through the copy engine, and two others multiply.
//
//   smalti-compile matmul_sched.mlir --arch sm_90 --emit ptx
//
// The compiler is left to place the buffers and to write out each thread.

// How wgmma holds a 128 x 128 accumulator in eight warps.
#fragments = #sched.layout<128x128,
    register = [[0, 1], [0, 8], [0, 16], [0, 32], [0, 64], [8, 0]],
    lane = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]],
    warp = [[16, 0], [32, 0], [64, 0]]>
// Rows of 128 bytes, swizzled: a row's number also flips its columns' bits.
#left = #sched.layout<128x64, offset = [
    [0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32],
    [1, 8], [2, 16], [4, 32], [8, 0], [16, 0], [32, 0], [64, 0]]>
#right = #sched.layout<64x128, offset = [
    [0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32],
    [1, 8], [2, 16], [4, 32], [8, 0], [16, 0], [32, 0], [0, 64]]>

!factor = !tile.array<2, f16>
!result = !tile.array<2, f32>
!sum = tensor<128x128xf32, #fragments>
!pending = !sched.pending<!sum>
!left = !sched.buffer<f16, #left>
!right = !sched.buffer<f16, #right>
!ring = !sched.channel<!left, !right>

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
    attributes {sched.plan = #sched.plan<warps = 8, blocks = 1>} {
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %64 = arith.constant 64 : i32
  %128 = arith.constant 128 : i32
  %x = tile.block_id 0
  %y = tile.block_id 1
  %row = arith.muli %x, %128 : i32
  %column = arith.muli %y, %128 : i32
  %ring = sched.channel stages 4 {min_stages = 2 : i32} : !ring

  sched.roles warps [8, 4] registers [232, 40] {
    %zeros = arith.constant dense<0.0> : !sum
    %start = sched.mma_start %zeros : !pending
    %end = scf.for %k = %0 to %a_columns step %64 iter_args(%sum = %start) -> !pending : i32 {
      %left, %right = sched.wait %ring : !ring
      %next = sched.mma_async %left, %right, %sum : !left, !right, !pending
      // This product stays in flight. The one before is done, so its slot is free.
      sched.mma_wait 1 () : () -> ()
      %is_later = arith.cmpi ne, %k, %0 : i32
      scf.if %is_later {
        sched.release %ring : !ring
      }
      scf.yield %next : !pending
    }
    %total = sched.mma_wait 0 (%end) : (!pending) -> !sum
    sched.release %ring : !ring
    %c = tile.array %c_base shape [%c_rows, %c_columns] strides [%c_pitch, %1] : !result, i32
    sched.tma_store %total, %c[%row, %column] alias 2 : !sum, !result
  }, {
    %a = tile.array %a_base shape [%a_rows, %a_columns] strides [%a_pitch, %1] : !factor, i32
    %b = tile.array %b_base shape [%b_rows, %b_columns] strides [%b_pitch, %1] : !factor, i32
    scf.for %k = %0 to %a_columns step %64 : i32 {
      %left, %right = sched.acquire %ring : !ring
      sched.tma_load %a[%row, %k] into %left : !factor, !left
      sched.tma_load %b[%k, %column] into %right : !factor, !right
      sched.commit %ring : !ring
    }
  }
  return
}

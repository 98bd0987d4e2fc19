// The simt ops for a thread's identity, its arithmetic and synchronization.

#ifndef SMALTI_DIALECT_SIMT_SIMTTHREADOPS_TD
#define SMALTI_DIALECT_SIMT_SIMTTHREADOPS_TD

include "smalti/Dialect/Simt/SimtBase.td"

def Simt_SpecialRegisterOp : Simt_Op<"special_register", [Pure]> {
  let summary = "Reads the thread's place in the launch";
  let description = [{
    Block indices and grid extents are those of the hardware's launch, which
    differ from the logical grid in persistent and clustered kernels.

    ```mlir
    %thread = simt.special_register thread_x
    ```
  }];
  let arguments = (ins Simt_SpecialRegister:$kind);
  let results = (outs I32:$result);
  let assemblyFormat = "$kind attr-dict";
}

def Simt_SetRegistersOp : Simt_OrderedOp<"set_registers"> {
  let summary = "Changes how many registers each thread of a warpgroup owns";
  let description = [{
    The whole warpgroup runs it. An increase waits until other warpgroups have
    given up enough. `count` is a multiple of 8 from 24 to 256. Only sm_90
    acts on it.

    ```mlir
    simt.set_registers 240 increase
    ```
  }];
  let arguments = (ins I32Attr:$count, UnitAttr:$increase);
  let assemblyFormat = "$count (`increase` $increase^)? attr-dict";
  let hasVerifier = 1;
}

def Simt_BarrierOp : Simt_OrderedOp<"barrier"> {
  let summary = "Waits at one of the block's 16 named barriers";
  let description = [{
    Whole warps arrive at barrier `id` and go on once `threads` threads have
    arrived. Their earlier accesses are then visible to each other.

    ```mlir
    simt.barrier %id, 256
    ```
  }];
  let arguments = (ins I32:$id, I32Attr:$threads);
  let assemblyFormat = "$id `,` $threads attr-dict";
  let hasVerifier = 1;
}

def Simt_BarrierArriveOp : Simt_OrderedOp<"barrier_arrive"> {
  let summary = "Arrives at a named barrier without waiting";
  let description = [{
    Counts toward the `threads` that a `simt.barrier` on the same `id` awaits.

    ```mlir
    simt.barrier_arrive %id, 256
    ```
  }];
  let arguments = (ins I32:$id, I32Attr:$threads);
  let assemblyFormat = "$id `,` $threads attr-dict";
  let hasVerifier = 1;
}

def Simt_WarpSyncOp : Simt_OrderedOp<"warp_sync"> {
  let summary = "Waits for the whole warp";
  let description = [{
    Orders the memory accesses of the warp's 32 threads, or of those in `mask`.

    ```mlir
    simt.warp_sync
    ```
  }];
  let arguments = (ins Optional<I32>:$mask);
  let builders = [OpBuilder<(ins), [{}]>];
  let assemblyFormat = "(`mask` $mask^)? attr-dict";
}

def Simt_ClusterBarrierOp : Simt_OrderedOp<"cluster_barrier"> {
  let summary = "Waits for every thread of the cluster";
  let description = [{
    Releases and acquires at cluster scope. Needs sm_90.

    ```mlir
    simt.cluster_barrier
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_FenceOp : Simt_OrderedOp<"fence"> {
  let summary = "Orders ordinary accesses with asynchronous ones";
  let description = [{
    `async_shared` shows this thread's shared stores to TMA and wgmma;
    `async_all` covers global memory too; `mbarrier_init` shows initialized
    mbarriers to the cluster. Before sm_90 there is nothing for it to order.

    ```mlir
    simt.fence async_shared
    ```
  }];
  let arguments = (ins Simt_FenceKind:$kind);
  let assemblyFormat = "$kind attr-dict";
}

def Simt_MemoryFenceOp : Simt_OrderedOp<"memory_fence"> {
  let summary = "An acquire-release fence";
  let description = [{
    Orders this thread's accesses as seen by the threads in `scope`. All
    threads see `sequential` fences in one order.

    ```mlir
    simt.memory_fence device
    ```
  }];
  let arguments = (ins Simt_MemoryScope:$scope, UnitAttr:$sequential);
  let assemblyFormat = "$scope (`sequential` $sequential^)? attr-dict";
}

def Simt_ShuffleOp : Simt_OrderedOp<"shuffle"> {
  let summary = "Reads a value from another lane of the warp";
  let description = [{
    The whole warp runs it. The source is lane `lane` (`idx`), or the thread's
    own lane xor, minus (`up`) or plus (`down`) `lane`. A thread whose source
    lies outside the warp gets its own value. With `mask`, those of its lanes
    that have not exited run it, and any other source gives an undefined value.

    ```mlir
    %other = simt.shuffle xor %value, %c16
    ```
  }];
  let arguments = (ins
    Simt_ShuffleKind:$kind, I32:$value, I32:$lane, Optional<I32>:$mask);
  let results = (outs I32:$result);
  let builders = [OpBuilder<(ins "ShuffleKind":$kind, "::mlir::Value":$value,
                                 "::mlir::Value":$lane), [{
    build($_builder, $_state, kind, value, lane, ::mlir::Value());
  }]>];
  let assemblyFormat = "$kind $value `,` $lane (`mask` $mask^)? attr-dict";
}

def Simt_ElectOp : Simt_OrderedOp<"elect"> {
  let summary = "Is true in one lane of the warp";
  let description = [{
    The whole warp runs it and is synchronized. The lane is always the same.

    ```mlir
    %leader = simt.elect
    ```
  }];
  let results = (outs I1:$result);
  let assemblyFormat = "attr-dict";
}

class Simt_DivisionOp<string mnemonic>
    : Simt_Op<mnemonic, [Pure, SameOperandsAndResultType]> {
  let arguments = (ins
    AnyTypeOf<[I8, I16, I32, I64]>:$lhs, AnyTypeOf<[I8, I16, I32, I64]>:$rhs,
    UnitAttr:$is_unsigned);
  let results = (outs AnyTypeOf<[I8, I16, I32, I64]>:$result);
  let assemblyFormat = [{
    (`unsigned` $is_unsigned^)? $lhs `,` $rhs attr-dict `:` type($result)
  }];
}

def Simt_FloorDivOp : Simt_DivisionOp<"floor_div"> {
  let summary = "Python's `//` on integers";
  let description = [{
    Rounds down. Gives 0 for a divisor of 0, and for a quotient that does not
    fit.

    ```mlir
    %row = simt.floor_div %i, %width : i64
    ```
  }];
}

def Simt_FloorModOp : Simt_DivisionOp<"floor_mod"> {
  let summary = "Python's `%` on integers";
  let description = [{
    The result has the divisor's sign, and is 0 for a divisor of 0.

    ```mlir
    %column = simt.floor_mod %i, %width : i64
    ```
  }];
}

def Simt_FloatOp
    : Simt_Op<"float_op", [Pure, Elementwise, SameOperandsAndResultType]> {
  let summary = "Arithmetic with directed rounding, flushing or approximation";
  let description = [{
    Says what `arith` and `math` cannot, on scalars or on tiles.

    - `zero`, `down` and `up` apply to add, sub, mul, div, fma and sqrt.
    - `approx` allows the hardware's approximation of div, sqrt, rsqrt, exp,
      exp2 and tanh. `full` allows a division within 2 ULP over the full range.
      Where there is no such instruction, as for f64, both mean `nearest`.
    - `flush` treats subnormal f32 operands and results as zero.

    `min` and `max` ignore a NaN operand. 16-bit floats are computed in f32.

    ```mlir
    %sum = simt.float_op add %a, %b rounding down : f32
    %power = simt.float_op exp2 %x flush : tensor<64xf32>
    ```
  }];
  let arguments = (ins
    Simt_FloatKind:$kind,
    Variadic<AnyTypeOf<[Simt_Float, RankedTensorOf<[Simt_Float]>]>>:$inputs,
    DefaultValuedAttr<Simt_Rounding, "Rounding::Nearest">:$rounding,
    UnitAttr:$flush);
  let results = (outs
    AnyTypeOf<[Simt_Float, RankedTensorOf<[Simt_Float]>]>:$result);
  let assemblyFormat = [{
    $kind $inputs oilist(`rounding` $rounding | `flush` $flush) attr-dict
    `:` type($result)
  }];
  let hasVerifier = 1;
}

def Simt_EncodeFloatOp : Simt_Op<"encode_float", [Pure]> {
  let summary = "Rounds f32 to fp8 or tf32";
  let description = [{
    Rounds to nearest, ties to even. `e4m3` and `e5m2` give the bits as `i8`,
    one or two at a time, and saturate to the largest finite value. `tf32`
    gives an f32 whose 13 lowest bits are zero.

    ```mlir
    %bits = simt.encode_float e4m3 %pair : vector<2xf32> -> vector<2xi8>
    ```
  }];
  let arguments = (ins
    Simt_MmaType:$format,
    AnyTypeOf<[F32, FixedVectorOfLengthAndType<[2], [F32]>]>:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $format $value attr-dict `:` type($value) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Simt_DecodeFloatOp : Simt_Op<"decode_float", [Pure]> {
  let summary = "Widens fp8 to f16";
  let description = [{
    Exact, for `e4m3` and `e5m2`, one or two at a time.

    ```mlir
    %half = simt.decode_float e5m2 %bits : i8 -> f16
    ```
  }];
  let arguments = (ins
    Simt_MmaType:$format,
    AnyTypeOf<[I8, FixedVectorOfLengthAndType<[2], [I8]>]>:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $format $value attr-dict `:` type($value) `->` type($result)
  }];
  let hasVerifier = 1;
}

#endif // SMALTI_DIALECT_SIMT_SIMTTHREADOPS_TD

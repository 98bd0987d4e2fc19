// The simt ops that move data: loads, stores, atomics, asynchronous copies and
// the mbarriers that track them.

#ifndef SMALTI_DIALECT_SIMT_SIMTMEMORYOPS_TD
#define SMALTI_DIALECT_SIMT_SIMTMEMORYOPS_TD

include "smalti/Dialect/Simt/SimtBase.td"

def Simt_LoadOp : Simt_Op<"load", [
    AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    OptionalTypesMatchWith<"the fallback has the result's type", "result",
                           "fallback", "$_self">]> {
  let summary = "Loads from global memory";
  let description = [{
    Where the predicate is false, gives `fallback` and touches no memory.
    `read_only` promises that nothing writes the address while the kernel runs.
    `cache` is one of PTX's cache operators for loads. After `generic` the
    pointer is a generic one; the op then has no predicate, and without `cache`
    or `read_only` it may reach any memory. So too for stores and atomics.

    ```mlir
    %v = simt.load %p if %inside else %zeros read_only : vector<4xf32>
    %flag = simt.load %q order acquire scope system : i32
    ```
  }];
  let arguments = (ins
    Simt_AnyPointer:$pointer,
    Optional<I1>:$predicate,
    Optional<AnyType>:$fallback,
    DefaultValuedAttr<Simt_MemoryOrder, "MemoryOrder::Weak">:$order,
    DefaultValuedAttr<Simt_MemoryScope, "MemoryScope::Device">:$scope,
    UnitAttr:$read_only,
    DefaultValuedAttr<Simt_CacheHint, "CacheHint::None">:$cache);
  let results = (outs Simt_Accessible:$result);
  let assemblyFormat = [{
    `` custom<Pointer>($pointer, type($pointer))
    (`if` $predicate^ `else` $fallback)?
    oilist(`order` $order | `scope` $scope | `read_only` $read_only
           | `cache` $cache)
    attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def Simt_StoreOp : Simt_Op<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Stores to global memory";
  let description = [{
    The order is `weak`, `relaxed` or `release`.

    ```mlir
    simt.store %v, %p if %inside : vector<8xbf16>
    ```
  }];
  let arguments = (ins
    Simt_Accessible:$value,
    Simt_AnyPointer:$pointer,
    Optional<I1>:$predicate,
    DefaultValuedAttr<Simt_MemoryOrder, "MemoryOrder::Weak">:$order,
    DefaultValuedAttr<Simt_MemoryScope, "MemoryScope::Device">:$scope,
    DefaultValuedAttr<Simt_CacheHint, "CacheHint::None">:$cache);
  let assemblyFormat = [{
    $value `,` `` custom<Pointer>($pointer, type($pointer)) (`if` $predicate^)?
    oilist(`order` $order | `scope` $scope | `cache` $cache)
    attr-dict `:` type($value)
  }];
  let hasVerifier = 1;
}

def Simt_AtomicOp : Simt_OrderedOp<"atomic", [
    AttrSizedOperandSegments,
    AllTypesMatch<["value", "result"]>,
    OptionalTypesMatchWith<"the expected value has the value's type", "value",
                           "expected", "$_self">]> {
  let summary = "Updates global memory atomically";
  let description = [{
    Gives the old value, or zero where the predicate is false. `cas` stores
    `value` if the old bits are those of `expected`. `fmin` and `fmax` ignore a
    NaN operand. `inc` counts up from 0 to `value` and starts again, and `dec`
    counts down. The order `weak` means `relaxed`.

    ```mlir
    %old = simt.atomic fadd %p, %v if %inside order relaxed : f32
    %seen = simt.atomic cas %lock, %one, %zero : i32
    ```
  }];
  let arguments = (ins
    Simt_AtomicKind:$kind,
    Simt_AnyPointer:$pointer,
    AnyTypeOf<[I8, I16, I32, I64, Simt_Float]>:$value,
    Optional<AnyType>:$expected,
    Optional<I1>:$predicate,
    DefaultValuedAttr<Simt_MemoryOrder, "MemoryOrder::AcqRel">:$order,
    DefaultValuedAttr<Simt_MemoryScope, "MemoryScope::Device">:$scope);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $kind `` custom<Pointer>($pointer, type($pointer)) `,` $value
    (`,` $expected^)? (`if` $predicate^)?
    oilist(`order` $order | `scope` $scope) attr-dict `:` type($value)
  }];
  let hasVerifier = 1;
}

def Simt_SharedBaseOp : Simt_Op<"shared_base", [Pure]> {
  let summary = "The address of the block's shared memory";
  let description = [{
    A multiple of 1024. The kernel owns `shared_bytes` bytes from there.

    ```mlir
    %base = simt.shared_base
    ```
  }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Simt_LoadSharedOp : Simt_Op<"load_shared", [MemoryEffects<[MemRead]>]> {
  let summary = "Loads from shared memory";
  let description = [{
    Reads a scalar or a vector.

    ```mlir
    %v = simt.load_shared %address : vector<2xf32>
    ```
  }];
  let arguments = (ins I32:$address);
  let results = (outs Simt_Accessible:$result);
  let assemblyFormat = "$address attr-dict `:` type($result)";
}

def Simt_StoreSharedOp : Simt_Op<"store_shared",
    [MemoryEffects<[MemWrite]>, AttrSizedOperandSegments]> {
  let summary = "Stores to shared memory";
  let description = [{
    Writes a scalar or a vector. With `rank`, it goes to that block of the
    cluster, which must be running.

    ```mlir
    simt.store_shared %v, %address if %owner : f32
    ```
  }];
  let arguments = (ins
    Simt_Accessible:$value, I32:$address, Optional<I32>:$rank,
    Optional<I1>:$predicate);
  let assemblyFormat = [{
    $value `,` $address (`rank` $rank^)? (`if` $predicate^)? attr-dict `:`
    type($value)
  }];
}

def Simt_LoadMatrixOp : Simt_OrderedOp<"load_matrix"> {
  let summary = "Loads 8 x 8 matrices of 16-bit elements across a warp";
  let description = [{
    Lane 8i + r gives the address of row r of matrix i, for 1, 2 or 4 matrices.
    Lane l receives, from each, elements 2(l % 4) and 2(l % 4) + 1 of row l / 4,
    or of that column with `transpose`.

    ```mlir
    %m:2 = simt.load_matrix %address transpose : i32, i32
    ```
  }];
  let arguments = (ins I32:$address, UnitAttr:$transpose);
  let results = (outs Variadic<I32>:$values);
  let assemblyFormat = [{
    $address (`transpose` $transpose^)? attr-dict `:` type($values)
  }];
  let hasVerifier = 1;
}

def Simt_StoreMatrixOp : Simt_OrderedOp<"store_matrix"> {
  let summary = "Stores 8 x 8 matrices of 16-bit elements across a warp";
  let description = [{
    The inverse of `simt.load_matrix`. Needs sm_90.

    ```mlir
    simt.store_matrix %address, %m0, %m1, %m2, %m3
    ```
  }];
  let arguments = (ins
    I32:$address, Variadic<I32>:$values, UnitAttr:$transpose);
  let assemblyFormat = [{
    $address `,` $values (`transpose` $transpose^)? attr-dict
  }];
  let hasVerifier = 1;
}

def Simt_MbarrierInitOp : Simt_OrderedOp<"mbarrier_init"> {
  let summary = "Sets up an mbarrier";
  let description = [{
    Each phase of the 8-byte barrier at `address` takes `count` arrivals.

    ```mlir
    simt.mbarrier_init %address, 1 if %leader
    ```
  }];
  let arguments = (ins
    I32:$address,
    ConfinedAttr<I32Attr, [IntPositive, IntMaxValue<1048575>]>:$count,
    Optional<I1>:$predicate);
  let assemblyFormat = "$address `,` $count (`if` $predicate^)? attr-dict";
}

def Simt_MbarrierArriveOp
    : Simt_OrderedOp<"mbarrier_arrive", [AttrSizedOperandSegments]> {
  let summary = "Arrives at an mbarrier";
  let description = [{
    With `expect`, the phase also awaits that many bytes of TMA loads. With
    `rank`, arrives at the barrier of that block of the cluster. Both need
    sm_90. The arrival releases at block scope.

    ```mlir
    simt.mbarrier_arrive %full expect %bytes if %leader
    simt.mbarrier_arrive %empty rank %peer
    ```
  }];
  let arguments = (ins
    I32:$address, Optional<I32>:$bytes, Optional<I32>:$rank,
    Optional<I1>:$predicate);
  let assemblyFormat = [{
    $address (`expect` $bytes^)? (`rank` $rank^)? (`if` $predicate^)? attr-dict
  }];
}

def Simt_MbarrierWaitOp : Simt_OrderedOp<"mbarrier_wait"> {
  let summary = "Waits for a phase of an mbarrier";
  let description = [{
    Returns once the current phase's parity differs from `parity`, which is 0
    or 1. So a wait for 1 on a fresh barrier returns at once. With the
    debug-waits option, a wait of several seconds traps.

    ```mlir
    simt.mbarrier_wait %full, %parity
    ```
  }];
  let arguments = (ins I32:$address, I32:$parity);
  let assemblyFormat = "$address `,` $parity attr-dict";
}

def Simt_TmaLoadOp : Simt_OrderedOp<"tma_load", [AttrSizedOperandSegments]> {
  let summary = "Starts a copy of one box from global to shared memory";
  let description = [{
    The box starts at `coordinates`, in elements and innermost first. Its bytes
    complete on `mbarrier`. With `multicast`, every block of the cluster whose
    bit is set gets the box and the signal, at the same addresses. Needs sm_90.

    ```mlir
    simt.tma_load %map[%k, %row], %buffer, %full if %leader
    ```
  }];
  let arguments = (ins
    Simt_TensorMapType:$map, I32:$destination, I32:$mbarrier,
    Variadic<I32>:$coordinates, Optional<I16>:$multicast,
    Optional<I1>:$predicate);
  let assemblyFormat = [{
    $map `[` $coordinates `]` `,` $destination `,` $mbarrier
    (`multicast` $multicast^)? (`if` $predicate^)? attr-dict
  }];
  let hasVerifier = 1;
}

def Simt_TmaStoreOp : Simt_OrderedOp<"tma_store", [AttrSizedOperandSegments]> {
  let summary = "Starts a copy of one box from shared to global memory";
  let description = [{
    Elements out of bounds are dropped. The copy joins the group that this
    thread's next `simt.tma_commit` closes. Needs sm_90.

    ```mlir
    simt.tma_store %map[%column, %row], %buffer if %leader
    ```
  }];
  let arguments = (ins
    Simt_TensorMapType:$map, I32:$source, Variadic<I32>:$coordinates,
    Optional<I1>:$predicate);
  let assemblyFormat = [{
    $map `[` $coordinates `]` `,` $source (`if` $predicate^)? attr-dict
  }];
  let hasVerifier = 1;
}

def Simt_TmaCommitOp : Simt_OrderedOp<"tma_commit"> {
  let summary = "Closes a group of this thread's TMA stores";
  let description = [{
    The group may be empty.

    ```mlir
    simt.tma_commit
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_TmaWaitOp : Simt_OrderedOp<"tma_wait"> {
  let summary = "Waits for this thread's groups of TMA stores";
  let description = [{
    At most the latest `pending` groups are still running afterwards. With
    `read_only`, waits only until the others have read their shared memory.

    ```mlir
    simt.tma_wait 0 read_only
    ```
  }];
  let arguments = (ins
    ConfinedAttr<I32Attr, [IntNonNegative, IntMaxValue<63>]>:$pending,
    UnitAttr:$read_only);
  let assemblyFormat = "$pending (`read_only` $read_only^)? attr-dict";
}

def Simt_TmaPrefetchMapOp : Simt_OrderedOp<"tma_prefetch_map"> {
  let summary = "Fetches a tensor map ahead of its first use";
  let description = [{
    Only a hint.

    ```mlir
    simt.tma_prefetch_map %map
    ```
  }];
  let arguments = (ins Simt_TensorMapType:$map);
  let assemblyFormat = "$map attr-dict";
}

def Simt_CopyAsyncOp : Simt_OrderedOp<"copy_async"> {
  let summary = "Starts a copy of 16 bytes from global to shared memory";
  let description = [{
    Reads the first `bytes` bytes and fills the rest with zeros.

    ```mlir
    simt.copy_async %address, %pointer, %bytes
    ```
  }];
  let arguments = (ins
    I32:$destination, Simt_GlobalPointer:$source, I32:$bytes);
  let assemblyFormat = "$destination `,` $source `,` $bytes attr-dict";
}

def Simt_CopyAsyncArriveOp : Simt_OrderedOp<"copy_async_arrive"> {
  let summary = "Arrives at an mbarrier once this thread's copies are done";
  let description = [{
    The arrival is one of those that the barrier was set up to count.

    ```mlir
    simt.copy_async_arrive %full
    ```
  }];
  let arguments = (ins I32:$mbarrier);
  let assemblyFormat = "$mbarrier attr-dict";
}

#endif // SMALTI_DIALECT_SIMT_SIMTMEMORYOPS_TD

// The simt ops that make and index arrays. An array is a generic pointer, which
// may lead to global, shared, local or constant memory.

#ifndef SMALTI_DIALECT_SIMT_SIMTARRAYOPS_TD
#define SMALTI_DIALECT_SIMT_SIMTARRAYOPS_TD

include "smalti/Dialect/Simt/SimtBase.td"

def Simt_IndexOp : Simt_Op<"index", [Pure]> {
  let summary = "Steps along one axis of an array, as Python does";
  let description = [{
    Gives `base` plus `index` times `stride` bytes. A negative index first has
    `extent` added, unless the op is `no_wrap`. If anything is ever accessed
    through the result, the index must have been within the axis.

    ```mlir
    %row = simt.index %data[%i] extent %rows stride %pitch
    %element = simt.index %row[%j] extent %columns stride %c4 no_wrap
    ```
  }];
  let arguments = (ins
    Simt_GenericPointer:$base, I64:$index, I64:$extent, I64:$stride,
    UnitAttr:$no_wrap);
  let results = (outs Simt_GenericPointer:$result);
  let assemblyFormat = [{
    $base `[` $index `]` `extent` $extent `stride` $stride
    (`no_wrap` $no_wrap^)? attr-dict
  }];
}

def Simt_Alignment
    : ConfinedAttr<I64Attr, [IntPositivePowerOf2, IntMaxValue<1024>]>;

class Simt_AllocationOp<string mnemonic> : Simt_Op<mnemonic> {
  let arguments = (ins
    ConfinedAttr<I64Attr, [IntNonNegative]>:$bytes, Simt_Alignment:$alignment);
  let results = (outs Res<Simt_GenericPointer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$bytes `align` $alignment attr-dict";
}

def Simt_SharedArrayOp : Simt_AllocationOp<"shared_array"> {
  let summary = "Memory that the threads of a block share";
  let description = [{
    Each op stands for one array, however often it runs. A kernel's arrays take
    at most 48 KiB together.

    ```mlir
    %tile = simt.shared_array 1024 align 16
    ```
  }];
}

def Simt_LocalArrayOp : Simt_AllocationOp<"local_array"> {
  let summary = "Memory of one thread";
  let description = [{
    Each op stands for one array in each call of its function, of at most
    512 KiB.

    ```mlir
    %stack = simt.local_array 64 align 4
    ```
  }];
}

def Simt_DynamicSharedOp : Simt_Op<"dynamic_shared", [Pure]> {
  let summary = "The shared memory whose size the launch gives";
  let description = [{
    It is aligned to 128 bytes. The register `dynamic_shared_bytes` has its
    size.

    ```mlir
    %buffer = simt.dynamic_shared
    ```
  }];
  let results = (outs Simt_GenericPointer:$result);
  let assemblyFormat = "attr-dict";
}

def Simt_ConstantDataOp : Simt_Op<"constant_data", [Pure]> {
  let summary = "Bytes that are compiled into the kernel";
  let description = [{
    They are in constant memory while that has room, and cannot be written.

    ```mlir
    %table = simt.constant_data "\01\00\02\00" align 2
    ```
  }];
  let arguments = (ins StrAttr:$data, Simt_Alignment:$alignment);
  let results = (outs Simt_GenericPointer:$result);
  let assemblyFormat = "$data `align` $alignment attr-dict";
}

def Simt_SharedAddressOp : Simt_Op<"shared_address", [Pure]> {
  let summary = "The shared address that a pointer into shared memory has";
  let description = [{
    It is what mbarrier and TMA ops take.

    ```mlir
    %address = simt.shared_address %tile
    ```
  }];
  let arguments = (ins Simt_GenericPointer:$pointer);
  let results = (outs I32:$result);
  let assemblyFormat = "$pointer attr-dict";
}

#endif // SMALTI_DIALECT_SIMT_SIMTARRAYOPS_TD

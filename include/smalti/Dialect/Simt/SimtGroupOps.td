// The simt ops by which threads that may have diverged or exited work together.

#ifndef SMALTI_DIALECT_SIMT_SIMTGROUPOPS_TD
#define SMALTI_DIALECT_SIMT_SIMTGROUPOPS_TD

include "smalti/Dialect/Simt/SimtBase.td"

def Simt_SyncThreadsOp : Simt_OrderedOp<"sync_threads"> {
  let summary = "Waits for every thread of the block that has not exited";
  let description = [{
    Their earlier accesses are then visible to each other. It uses barrier 0.

    ```mlir
    simt.sync_threads
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_SyncThreadsReduceOp : Simt_OrderedOp<"sync_threads_reduce"> {
  let summary = "Waits as `simt.sync_threads` does, and combines a predicate";
  let description = [{
    `count` gives the number of threads where it holds; `and` and `or` give 0
    or 1.

    ```mlir
    %busy = simt.sync_threads_reduce count %has_work
    ```
  }];
  let arguments = (ins Simt_BarrierReduction:$kind, I1:$predicate);
  let results = (outs I32:$result);
  let assemblyFormat = "$kind $predicate attr-dict";
}

def Simt_GridSyncOp : Simt_OrderedOp<"grid_sync"> {
  let summary = "Waits for every block of the grid";
  let description = [{
    The launch must be cooperative, so that all blocks are resident.

    ```mlir
    simt.grid_sync
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_GridDependencyOp : Simt_OrderedOp<"grid_dependency"> {
  let summary = "Controls the overlap of kernels in one stream";
  let description = [{
    `wait` returns once the kernels before have ended; `launch_dependents` lets
    the next one start. Before sm_90 and on the emulator kernels do not overlap,
    and it does nothing.

    ```mlir
    simt.grid_dependency wait
    ```
  }];
  let arguments = (ins Simt_GridDependencyKind:$kind);
  let assemblyFormat = "$kind attr-dict";
}

def Simt_VoteOp : Simt_OrderedOp<"vote"> {
  let summary = "Combines a predicate over some lanes of the warp";
  let description = [{
    The lanes of `mask` that have not exited all run it. `all`, `any` and `uni`
    (all alike) give an `i1`; `ballot` gives the lanes where it holds.

    ```mlir
    %lanes = simt.vote ballot %found mask %all : i32
    ```
  }];
  let arguments = (ins Simt_VoteKind:$kind, I32:$mask, I1:$predicate);
  let results = (outs AnyTypeOf<[I1, I32]>:$result);
  let assemblyFormat = [{
    $kind $predicate `mask` $mask attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def Simt_MatchOp : Simt_OrderedOp<"match"> {
  let summary = "Finds the lanes that hold the same value";
  let description = [{
    The lanes of `mask` that have not exited all run it. With `all`, it gives
    zero unless they all hold the same.

    ```mlir
    %peers = simt.match %key mask %all : i64
    ```
  }];
  let arguments = (ins I32:$mask, AnyTypeOf<[I32, I64]>:$value, UnitAttr:$all);
  let results = (outs I32:$result);
  let assemblyFormat = [{
    (`all` $all^)? $value `mask` $mask attr-dict `:` type($value)
  }];
}

def Simt_ActiveMaskOp : Simt_OrderedOp<"active_mask"> {
  let summary = "The lanes that happen to run this op together";
  let description = [{
    It waits for none of them.

    ```mlir
    %lanes = simt.active_mask
    ```
  }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Simt_SleepOp : Simt_OrderedOp<"sleep"> {
  let summary = "Lets other threads run for about this many nanoseconds";
  let description = [{
    The time may be anything from none to twice as long.

    ```mlir
    simt.sleep %c100
    ```
  }];
  let arguments = (ins I32:$nanoseconds);
  let assemblyFormat = "$nanoseconds attr-dict";
}

#endif // SMALTI_DIALECT_SIMT_SIMTGROUPOPS_TD

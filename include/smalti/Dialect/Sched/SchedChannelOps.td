// The sched ops on channels and roles. SchedOps.td includes this file.

def Sched_RolesOp : Sched_Op<"roles", [RecursiveMemoryEffects,
    SingleBlockImplicitTerminator<"EndRoleOp">,
    HasParent<"::mlir::func::FuncOp">]> {
  let summary = "Divides the block's warps among regions that run at once";
  let description = [{
    Region `i` runs on the next `warps[i]` warps, with `registers[i]` registers
    a thread if that list is given. Roles meet only in channels. Tiles do not
    enter a role from outside, and nothing but the return follows this op.

    ```mlir
    sched.roles warps [8, 4] registers [232, 40] {
      // The consumer.
      sched.end_role
    }, {
      // The producer.
      sched.end_role
    }
    ```
  }];
  let arguments = (ins DenseI32ArrayAttr:$warps,
                       OptionalAttr<DenseI32ArrayAttr>:$registers);
  let regions = (region VariadicRegion<SizedRegion<1>>:$roles);
  let assemblyFormat =
      "`warps` $warps (`registers` $registers^)? attr-dict-with-keyword $roles";
  let hasVerifier = 1;
}

def Sched_EndRoleOp
    : Sched_Op<"end_role", [Pure, Terminator, HasParent<"RolesOp">]> {
  let summary = "Ends a role";
  let description = [{
    It may be left out of the text.

    ```mlir
    sched.end_role
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Sched_ChannelOp : Sched_Op<"channel", [MemoryEffects<[MemAlloc]>,
    HasParent<"::mlir::func::FuncOp">, Sched_Scratch]> {
  let summary = "A ring of `stages` slots from one role to another";
  let description = [{
    The producer acquires a slot, fills its buffers and commits it. The consumer
    waits for it, reads it and releases it. Each of these visits the slots in
    turn. Allocation lowers `stages` as far as `min_stages` to make room, and
    places the two barriers of each slot at `barriers`.

    ```mlir
    %c = sched.channel stages 4 : !sched.channel<!sched.buffer<bf16, #s>>
    ```
  }];
  let arguments = (ins ConfinedAttr<I32Attr, [IntPositive]>:$stages,
                       DefaultValuedAttr<ConfinedAttr<I32Attr, [IntPositive]>,
                                         "1">:$min_stages,
                       OptionalAttr<I32Attr>:$barriers,
                       OptionalAttr<I32Attr>:$offset);
  let results = (outs Sched_ChannelType:$result);
  let assemblyFormat = "`stages` $stages attr-dict `:` qualified(type($result))";
  let extraClassDeclaration = [{
    /// Where buffer `index` of the first slot lies, from the channel's start.
    unsigned getBufferOffset(unsigned index);
    /// From buffer `index` of one slot to that of the next.
    unsigned getBufferStride(unsigned index);
  }];
}

class Sched_ChannelUserOp<string mnemonic, list<Trait> traits = []>
    : Sched_Op<mnemonic, traits # [MemoryEffects<[MemRead, MemWrite]>]> {
  let arguments = (ins Sched_ChannelType:$channel);
  let assemblyFormat = "$channel attr-dict `:` qualified(type($channel))";
}

class Sched_SlotOp<string mnemonic> : Sched_ChannelUserOp<mnemonic, [
    RangedTypesMatchWith<"the results are a slot", "channel", "buffers",
                         "::llvm::cast<ChannelType>($_self).getBuffers()">]> {
  let results = (outs Variadic<Sched_BufferType>:$buffers);
  let builders = [OpBuilder<(ins "::mlir::Value":$channel), [{
    build($_builder, $_state,
          ::llvm::cast<ChannelType>(channel.getType()).getBuffers(), channel);
  }]>];
}

def Sched_AcquireOp : Sched_SlotOp<"acquire"> {
  let summary = "Waits until the next slot is free";
  let description = [{
    One `sched.tma_load` or `sched.copy` must fill each buffer.

    ```mlir
    %a, %b = sched.acquire %c : !channel
    ```
  }];
  let hasVerifier = 1;
}

def Sched_TmaLoadOp : Sched_Op<"tma_load",
    [MemoryEffects<[MemRead, MemWrite]>, AttrSizedOperandSegments]> {
  let summary = "Fills an acquired buffer with a box of an array";
  let description = [{
    Elements outside the array are zero. The array must be made of the kernel's
    parameters, so that the host can describe it. If `twin` is true, the other
    block of the cluster loads the same box, and each fetches half for both.

    ```mlir
    sched.tma_load %array[%i, %j] into %a
        : !tile.array<2, bf16>, !sched.buffer<bf16, #s>
    ```
  }];
  let arguments = (ins Tile_ArrayType:$array, Variadic<I32>:$offsets,
                       Sched_BufferType:$buffer, Optional<I1>:$twin);
  let assemblyFormat = [{
    $array `[` $offsets `]` `into` $buffer (`twin` $twin^)? attr-dict `:`
    qualified(type($array)) `,` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Sched_CopyOp : Sched_Op<"copy",
    [MemoryEffects<[MemRead, MemWrite]>, Tile_MaskMatchesOffsets]> {
  let summary = "Fills an acquired buffer by a gather";
  let description = [{
    Along the buffer's innermost dimension, each 16 bytes must be contiguous and
    aligned in the source, and share one value of the mask. Elements that are
    masked off are zero.

    ```mlir
    sched.copy %p[%offsets] if %mask into %a
        : tensor<128x64xi32, #l>, !sched.buffer<bf16, #s>
    ```
  }];
  let arguments = (ins Simt_GlobalPointer:$base,
                       StaticShapeTensorOf<[I32, I64]>:$offsets,
                       BoolLike:$mask, Sched_BufferType:$buffer);
  let assemblyFormat = [{
    $base `[` $offsets `]` `if` $mask `into` $buffer attr-dict `:`
    type($offsets) `,` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Sched_CommitOp : Sched_ChannelUserOp<"commit"> {
  let summary = "Passes the acquired slot on, once its fills have landed";
  let description = [{
    It does not wait for them.

    ```mlir
    sched.commit %c : !channel
    ```
  }];
}

def Sched_WaitOp : Sched_SlotOp<"wait"> {
  let summary = "Waits until the next slot is full";
  let description = [{
    ```mlir
    %a, %b = sched.wait %c : !channel
    ```
  }];
}

def Sched_ReleaseOp : Sched_ChannelUserOp<"release"> {
  let summary = "Frees the oldest slot that the consumer holds";
  let description = [{
    Every product that reads the slot must have finished. If the op names the
    slot's buffers, scheduling moves it to just after their last use.

    ```mlir
    sched.release %c : !channel (%a : !sched.buffer<bf16, #s>)
    ```
  }];
  let arguments = (ins Sched_ChannelType:$channel,
                       Variadic<Sched_BufferType>:$buffers);
  let assemblyFormat = [{
    $channel attr-dict `:` qualified(type($channel))
    (` ` `(` $buffers^ `:` qualified(type($buffers)) `)`)?
  }];
}

def Sched_TakeTurnOp : Sched_Op<"take_turn", [MemoryEffects<[MemWrite]>]> {
  let summary = "Waits for this warpgroup's turn";
  let description = [{
    The turn goes round the warpgroups of a role, starting with the first. While
    one has it and feeds the tensor cores, the others do their arithmetic.

    ```mlir
    sched.take_turn
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Sched_PassTurnOp : Sched_Op<"pass_turn", [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives the turn to the next warpgroup";
  let description = [{
    ```mlir
    sched.pass_turn
    ```
  }];
  let assemblyFormat = "attr-dict";
}

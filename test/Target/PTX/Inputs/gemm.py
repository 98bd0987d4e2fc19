"""Prints a warp-specialized bf16 GEMM in simt, for 128 x 256 x 64 tiles.

With `registers`, the tiles are 128 x 128 x 64 and A comes through ldmatrix.
"""

import sys

IN_REGISTERS = "registers" in sys.argv[1:]
N = 128 if IN_REGISTERS else 256
SUMS = N // 2
STAGES = 4
A_BYTES = 128 * 128
STAGE_BYTES = A_BYTES + N * 128
FULL = STAGES * STAGE_BYTES
EMPTY = FULL + 8 * STAGES
ACC = f"!simt.accumulator<{SUMS} x f32>"
CONSTANTS = {0, 1, 2, 3, 4, 5, 7, 8, 15, 16, 31, 32, 64, 96, 128, 8192, 0x3FFF}
CONSTANTS |= {N, A_BYTES, STAGE_BYTES, FULL, EMPTY}


def tensor_map(base: int, extent: int, rows: int) -> str:
    return f"""!simt.tensor_map {{simt.tensor_map = #simt.tensor_map_spec<
      base = {base}, element_bytes = 2, extents = [5, {extent}], strides = [5],
      box = [64, {rows}], swizzle = 128>}}"""


def slot() -> str:
    """The buffer, barriers and parity of step %i."""
    return f"""
      %slot = arith.andi %i, %c3 : i32
      %round = arith.shrui %i, %c2 : i32
      %parity = arith.andi %round, %c1 : i32
      %skip = arith.muli %slot, %c{STAGE_BYTES} : i32
      %a = arith.addi %base, %skip : i32
      %b = arith.addi %a, %c{A_BYTES} : i32
      %word = arith.muli %slot, %c8 : i32
      %full = arith.addi %fulls, %word : i32
      %empty = arith.addi %empties, %word : i32"""


def descriptors(name: str) -> str:
    """One descriptor for each 16 of K."""
    return f"""
      %{name}_units = arith.shrui %{name}, %c4 : i32
      %{name}_start = arith.andi %{name}_units, %c{0x3FFF} : i32
      %{name}_wide = arith.extui %{name}_start : i32 to i64
      %{name}0 = arith.ori %{name}_wide, %swizzled : i64""" + "".join(
        f"\n      %{name}{k} = arith.addi %{name}{k - 1}, %step : i64" for k in (1, 2, 3)
    )


def fragments() -> str:
    text = """
      %lane_row = arith.andi %thread, %c15 : i32
      %a_row = arith.addi %warp_row, %lane_row : i32
      %row_bytes = arith.muli %a_row, %c128 : i32
      %row_start = arith.addi %a, %row_bytes : i32
      %half = arith.andi %thread, %c16 : i32
      %phase = arith.andi %thread, %c7 : i32
      %phase_bytes = arith.muli %phase, %c16 : i32
      %chunk = arith.xori %half, %phase_bytes : i32"""
    for k in range(4):
        text += f"""
      %chunk{k} = arith.xori %chunk, %c{32 * k} : i32
      %address{k} = arith.addi %row_start, %chunk{k} : i32
      %m{k}:4 = simt.load_matrix %address{k} : i32, i32, i32, i32
      %f{k}:4 = simt.pin {four(f"%m{k}")} : i32, i32, i32, i32"""
    return text


def four(name: str) -> str:
    return ", ".join(f"{name}#{i}" for i in range(4))


def products() -> str:
    text = fragments() if IN_REGISTERS else descriptors("mine")
    text += descriptors("b") + "\n      simt.wgmma_fence"
    for k in range(4):
        a = f"%mine{k} : i64"
        if IN_REGISTERS:
            a = f"{four(f'%f{k}')} : i32, i32, i32, i32"
        text += f"""
      %acc{k + 1} = simt.wgmma bf16({a}) bf16(%b{k}) into %acc{k} : {ACC}"""
    # The next step's ldmatrix would overwrite the registers of a running wgmma.
    pending = 0 if IN_REGISTERS else 1
    return f"{text}\n      simt.wgmma_commit\n      simt.wgmma_wait {pending}"


def stores() -> str:
    return "".join(
        f"""
    %low{j} = arith.truncf %d#{j} : f32 to bf16
    %high{j} = arith.truncf %d#{j + 1} : f32 to bf16
    %pair{j} = vector.from_elements %low{j}, %high{j} : vector<2xbf16>
    %to{j} = llvm.getelementptr %{"lower" if j % 4 else "upper"}[{j // 4 * 8}]
        : (!llvm.ptr<1>) -> !llvm.ptr<1>, bf16
    simt.store %pair{j}, %to{j} : vector<2xbf16>"""
        for j in range(0, SUMS, 2)
    )


def barriers() -> str:
    return "".join(
        f"""
  %word{s} = arith.constant {8 * s} : i32
  %full{s} = arith.addi %fulls, %word{s} : i32
  %empty{s} = arith.addi %empties, %word{s} : i32
  simt.mbarrier_init %full{s}, 1 if %first
  simt.mbarrier_init %empty{s}, 8 if %first"""
        for s in range(STAGES)
    )


for constant in [None, *sorted(CONSTANTS)]:
    if constant is None:
        print(f"""func.func @gemm(%lhs: !llvm.ptr<1>, %rhs: !llvm.ptr<1>,
    %out: !llvm.ptr<1>, %m: i32, %n: i32, %k: i32,
    %a_map: {tensor_map(0, 3, 128)},
    %b_map: {tensor_map(1, 4, N)})
    attributes {{simt.kernel = #simt.launch<threads = 384,
                                           shared_bytes = {EMPTY + 32}>}} {{""")
    else:
        print(f"  %c{constant} = arith.constant {constant} : i32")
print(f"""  %swizzled = arith.constant {1 << 62 | 64 << 32 | 1 << 16} : i64
  %step = arith.constant 2 : i64
  %zero = arith.constant 0.0 : f32
  %base = simt.shared_base
  %fulls = arith.addi %base, %c{FULL} : i32
  %empties = arith.addi %base, %c{EMPTY} : i32
  %thread = simt.special_register thread_x
  %x = simt.special_register block_x
  %y = simt.special_register block_y
  %top = arith.muli %x, %c128 : i32
  %left = arith.muli %y, %c{N} : i32
  %steps = arith.ceildivui %k, %c64 : i32
  %my_warp = arith.shrui %thread, %c5 : i32
  %warp = simt.shuffle idx %my_warp, %c0
  %first = arith.cmpi eq, %thread, %c0 : i32{barriers()}
  simt.fence async_shared
  simt.barrier %c0, 384
  %produces = arith.cmpi uge, %warp, %c8 : i32
  scf.if %produces {{
    simt.set_registers 40
    %issues = arith.cmpi eq, %warp, %c8 : i32
    %loads = arith.select %issues, %steps, %c0 : i32
    scf.for %i = %c0 to %loads step %c1 : i32 {{{slot()}
      %free = arith.xori %parity, %c1 : i32
      simt.mbarrier_wait %empty, %free
      %at = arith.muli %i, %c64 : i32
      %leader = simt.elect
      simt.mbarrier_arrive %full expect %c{STAGE_BYTES} if %leader
      simt.tma_load %a_map[%at, %top], %a, %full if %leader
      simt.tma_load %b_map[%at, %left], %b, %full if %leader
    }}
  }} else {{
    simt.set_registers 232 increase
    %group = arith.shrui %warp, %c2 : i32
    %group_bytes = arith.muli %group, %c8192 : i32
    %warp_row = arith.muli %warp, %c16 : i32
    %lane = arith.andi %thread, %c31 : i32
    %lane0 = arith.cmpi eq, %lane, %c0 : i32
    %start = simt.wgmma_begin {", ".join(["%zero"] * SUMS)} : {ACC}
    %sum:2 = scf.for %i = %c0 to %steps step %c1
        iter_args(%acc0 = %start, %previous = %c0) -> ({ACC}, i32) : i32 {{{slot()}
      %mine = arith.addi %a, %group_bytes : i32
      simt.mbarrier_wait %full, %parity{products()}
      %later = arith.cmpi ne, %i, %c0 : i32
      %releases = arith.andi %later, %lane0 : i1
      simt.mbarrier_arrive %previous if %releases
      scf.yield %acc4, %empty : {ACC}, i32
    }}
    simt.wgmma_wait 0
    %d:{SUMS} = simt.wgmma_end %sum#0 : {ACC}
    %quad = arith.shrui %lane, %c2 : i32
    %tile_row = arith.addi %warp_row, %quad : i32
    %row = arith.addi %top, %tile_row : i32
    %in_quad = arith.andi %lane, %c3 : i32
    %tile_column = arith.muli %in_quad, %c2 : i32
    %column = arith.addi %left, %tile_column : i32
    %row_offset = arith.muli %row, %n : i32
    %offset = arith.addi %row_offset, %column : i32
    %eight_rows = arith.muli %n, %c8 : i32
    %upper = llvm.getelementptr %out[%offset]
        : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, bf16
    %lower = llvm.getelementptr %upper[%eight_rows]
        : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, bf16{stores()}
  }}
  return
}}""")

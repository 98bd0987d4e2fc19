"""`smalti.compile` and its report."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import smalti
from handwritten import adder
from smalti._compiler import Artifact
from smalti._explain import explain
from smalti._target import ARCHITECTURES

ARGS = (np.zeros(4, np.int32), np.zeros(4, np.int32), 1)


def test_threads_compile_for_every_architecture():
    def build(arch):
        return smalti.compile(adder(), ARGS, arch=arch)

    with ThreadPoolExecutor(3) as pool:
        for arch, kernel in zip(
            ARCHITECTURES, pool.map(build, ARCHITECTURES), strict=True
        ):
            assert f".target {arch}" in kernel.ptx
            assert kernel.cubin.startswith(b"\x7fELF")


def test_stages_and_figures():
    kernel = smalti.compile(adder(), ARGS, arch="sm_90")
    assert "simt.store" in kernel.ir("simt")
    assert "define ptx_kernel void @handwritten" in kernel.ir("llvm")
    assert "spills: none" in kernel.explain()
    with pytest.raises(ValueError, match="it can be tile, sched, simt, llvm"):
        kernel.ir("sass")


def test_wrong_calls():
    with pytest.raises(ValueError, match="arch is 'hopper'; it can be sm_80"):
        smalti.compile(adder(), ARGS, arch="hopper")
    with pytest.raises(TypeError, match="is not a kernel"):
        smalti.compile(print, ARGS)


def test_explain_groups_remarks_by_line(tmp_path):
    source = tmp_path / "kernel.py"
    source.write_text("def f():\n    a = load()\n    c = mma(a)\n")
    load, mma = [(str(source), 2, 9)], [(str(source), 3, 9)]
    remarks = [("wgmma", mma), ("TMA", load), ("4 stages", load), ("TMA", load)]
    launch = {"threads": 384, "shared_bytes": 65536, "cluster": 2, "persistent": True}
    spills = {"stack_bytes": 8, "spill_store_bytes": 4, "spill_load_bytes": 12}
    artifact = Artifact(
        launch=launch | {"name": "f"},
        messages=[("remark", text, chain) for text, chain in remarks],
        ptx="",
        assembler_log="info    : (C7510) wgmma is serialized\ninfo    : other\n",
        resources=spills | {"registers": 168},
        binary=b"",
    )
    assert explain(artifact, "sm_90").splitlines() == [
        "f for sm_90",
        "",
        "kernel.py:2: a = load()",
        "    TMA",
        "    4 stages",
        "kernel.py:3: c = mma(a)",
        "    wgmma",
        "",
        "threads: 384 per block, in clusters of 2 blocks, persistent",
        "registers: 168 per thread",
        "spills: 4 bytes stored, 12 loaded",
        "stack: 8 bytes per thread",
        "shared memory: 65536 bytes per block",
        "occupancy: 1 block(s) per multiprocessor, limited by registers",
        "ptxas: (C7510) wgmma is serialized",
    ]

"""The disk cache, and what goes into its keys."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import smalti
from handwritten import MlirKernel, add, simt_kernel
from smalti import _cache, _compiler, _native


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SMALTI_CACHE_DIR", str(tmp_path / "caché"))
    monkeypatch.delenv("SMALTI_CACHE_SIZE", raising=False)
    return tmp_path / "caché"


@pytest.fixture
def compiles():
    with mock.patch.object(_native, "compile", wraps=_native.compile) as spy:
        yield spy


def launch_as_a_new_process():
    x = np.zeros(4, np.int32)
    with mock.patch.object(_compiler, "_loaded", {}):
        add(x, x, 3)
    assert x.tolist() == [3] * 4


def key(number):
    return f"{number:064x}"


def test_a_second_process_does_not_compile(compiles):
    launch_as_a_new_process()
    launch_as_a_new_process()
    assert compiles.call_count == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
        lambda content: content.replace(b"cache 1", b"cache 2"),
    ],
)
def test_a_damaged_entry_is_compiled_again_and_mended(compiles, damage):
    launch_as_a_new_process()
    [path] = [Path(entry.path) for entry in _cache.entries()]
    path.write_bytes(damage(path.read_bytes()))
    launch_as_a_new_process()
    launch_as_a_new_process()
    assert compiles.call_count == 2


def test_a_size_of_zero_switches_it_off(compiles, folder, monkeypatch):
    monkeypatch.setenv("SMALTI_CACHE_SIZE", "0")
    launch_as_a_new_process()
    launch_as_a_new_process()
    assert compiles.call_count == 2
    assert not folder.exists()


def test_an_unwritable_folder_only_warns(folder):
    folder.write_text("a file is in the way")
    with pytest.warns(RuntimeWarning, match="SMALTI_CACHE_DIR"):
        launch_as_a_new_process()


def test_the_key_covers_the_source_the_target_and_the_tools(compiles, monkeypatch):
    def is_compiled(body="", arch="sm_90"):
        compiles.reset_mock()
        smalti.compile(MlirKernel(simt_kernel([], body), []), (), arch=arch)
        return compiles.called

    monkeypatch.setenv("SMALTI_DEBUG_WAITS", "0")
    assert is_compiled()
    assert not is_compiled()
    assert is_compiled(body="simt.warp_sync")
    assert is_compiled(arch="sm_80")
    monkeypatch.setenv("SMALTI_DEBUG_WAITS", "1")
    assert is_compiled()
    monkeypatch.setattr(
        _compiler, "_describe_tools", _compiler._describe_tools.__wrapped__
    )
    assert not is_compiled()
    monkeypatch.setattr(_native, "compiler_build_id", lambda: b"another")
    assert is_compiled()


def test_the_least_recently_used_entries_make_room(monkeypatch):
    monkeypatch.setenv("SMALTI_CACHE_SIZE", "1")
    for number in range(3):
        _cache.write(key(number), bytes(20_000))
        os.utime(_cache._path(key(number)), (number, number))
    _cache.read(key(0))
    _cache.write(key(3), bytes(20_000))
    _cache.write(key(4), bytes(2**20))
    assert [number for number in range(5) if _cache.read(key(number))] == [0, 2, 3]


def test_readers_see_whole_entries_while_others_write():
    contents = [bytes([value]) * 200_000 for value in range(4)]

    def churn(content):
        for _ in range(30):
            _cache.write(key(0), content)
            assert _cache.read(key(0)) in contents

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(churn, contents))
    assert len(_cache.entries()) == 1


def test_clearing_leaves_other_files(folder):
    _cache.write(key(0), b"kernel")
    (folder / "0" / "notes.txt").write_text("mine")
    _cache.clear()
    assert [path.name for path in (folder / "0").iterdir()] == ["notes.txt"]

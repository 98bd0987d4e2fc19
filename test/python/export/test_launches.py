"""What a header's launch function passes to the driver, and what it refuses."""

import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
HOPPER = ["--arch", "sm_90"]
VECTORS = ["float32[::1]", "float32[::1]", "float32", "SIZE", *HOPPER]
NUMBERS = ["float64[::1]", "bool", "int8", "uint32", "int64", "float32", "float64"]


def array(tag, address, shape, strides, element="float"):
    shape, strides = (", ".join(map(str, each)) for each in (shape, strides))
    return f"MAKE({tag}, AT({element}, {address}), {{{shape}}}, {{{strides}}})"


def scale(name, x=4096, y=1 << 40, n=1000, stride=1, grid=4):
    x = array(f"{name}_arg_x", x, [n], [stride])
    y = array(f"{name}_arg_y", y, [n], [1])
    return f"{name}_launch({name}, DIM({grid}, 1, 1), NULL, {x}, {y}, 2)"


def reverse(name, x=(1, 5), out=(96, 1), at=1 << 40, grid=5, block=96, shared=384):
    x = array(f"{name}_arg_x", 4096, [5, 96], x)
    out = array(f"{name}_arg_out", at, [5, 96], out)
    blocks = f"DIM({grid}, 1, 1), DIM({block}, 1, 1), {shared}"
    return f"{name}_launch({name}, {blocks}, AT(void, 7), {x}, {out})"


def assert_reports(on_mock, names, cases):
    for report, (call, expected) in zip(
        on_mock(names, cases), cases.items(), strict=True
    ):
        assert expected in report, call
        assert report.endswith("ok") == expected.endswith("ok"), call


def test_a_tile_kernel_checks_its_assumptions(export, on_mock):
    for name, *options in [
        ["strict"],
        ["ragged", "--ragged"],
        ["loose", "--unaligned", "x", "--large", "--overlap"],
    ]:
        assert export("scale", *VECTORS, "-o", name, *options) == 0
    assert Path("strict.cubin").read_bytes() != Path("loose.cubin").read_bytes()
    most = 2**31 - 2**20 - 4
    cases = {
        f'show("qiiqiif"), {scale("strict")}': f"4096 1000 1 {1 << 40} 1000 1 2 ok",
        scale("strict", x=4100): "kernel 'scale': argument 'x': its address is not a "
        "multiple of 16; export with --unaligned to allow that",
        scale("strict", n=1001): "extent along axis 0 is 1001, which is not a multiple",
        scale("strict", stride=2): "its stride along axis 0 is 2, which is not 1",
        scale("strict", n=0): "'x': it has no elements",
        scale("strict", n=0, grid=0): "ok",
        scale("strict", n=-4): "it has the extent -4",
        scale("strict", x=0): "its address is null",
        scale("strict", n=most): "ok",
        scale("strict", n=most + 4): "export with --large",
        scale("strict", y=4096 + 3984): "'y': it is written, but overlaps 'x'",
        scale("strict", y=4096 + 4000): "ok",
        scale("strict", grid=-1): "the grid has -1 blocks along axis 0",
        scale("ragged", n=1001): "ok",
        scale("ragged", x=4100): "--unaligned",
        scale("loose", x=4100, y=4096): "ok",
        scale("loose", x=4098): "its address is not a multiple of 4",
        scale("loose", y=4100): "'y': its address is not a multiple of 16",
        f'show("qqq"), {scale("loose", n=1 << 33)}': f"4096 {1 << 33} 1 ok",
        scale("loose", n=1 << 62): "its shape and strides are out of range",
        scale("loose").replace("(loose,", "(strict,"): "that of another kernel",
        scale("loose").replace("(loose,", "(NULL,"): "the kernel is not loaded",
    }
    assert_reports(on_mock, ["strict", "ragged", "loose"], cases)


def test_tuples_strides_multiples_and_fixed_extents(export, on_mock):
    pair = "(float32[:, ::1], float16[:, ::1])"
    assert export("copy", pair, "int32 % 16", "float16", *HOPPER) == 0
    assert export("fixed", "float32[64]", *HOPPER) == 0

    def copy(stride=64, first=16):
        x = array("copy_arg_pair_0", 1 << 20, [32, 64], [stride, 1])
        y = array("copy_arg_pair_1", 4096, [1, 64], [64, 1], "void")
        return f"copy_launch(copy, DIM(1, 1, 1), NULL, {x}, {y}, {first})"

    def fixed(n, stride):
        x = array("fixed_arg_x", 4100, [n], [stride])
        return f"fixed_launch(fixed, DIM(1, 1, 1), NULL, {x})"

    cases = {
        copy(): "ok",
        copy(stride=66): "'pair[0]': its stride along axis 0 is 66, which is not a pos",
        copy(stride=-64): "is -64, which is not a positive multiple of 4",
        copy(stride=1 << 38): "a stride of 2^40 bytes or more",
        copy(first=-8): "'first': -8 is not a multiple of 16",
        fixed(64, -3): "ok",
        fixed(65, 1): "its extent along axis 0 is 65, which is not 64",
        fixed(64, 0): "a zero stride repeats its elements",
    }
    assert_reports(on_mock, ["copy", "fixed"], cases)


def test_a_thread_kernel_checks_its_assumptions(export, on_mock):
    described = ["float32[:, :]", "float32[:, ::1]", *HOPPER]
    assert export("reverse", *described, "-o", "strict") == 0
    loose = ["--large", "--unaligned", "--overlap", "--cluster", "5"]
    assert export("reverse", *described, "-o", "loose", *loose) == 0
    cases = {
        f'show("qiiiiqiiii"), {reverse("strict")}': "<<<5 1 1, 96 1 1, 384, 7>>> "
        f"4096 5 96 4 20 {1 << 40} 5 96 384 4 ok",
        reverse("strict", out=(100, 1)): "stride along axis 0 must be 96, not 100",
        reverse("strict", at=8196): "its address is not a multiple of 16",
        reverse("strict", at=4112): "overlaps 'x'",
        reverse("strict", x=(1 << 27, 1)): "which is more than 2147483647",
        reverse("strict", grid=1 << 25, block=64): "2147483648 threads along axis 0",
        reverse("strict", block=0): "0 cannot be an extent of a block",
        reverse("strict", block=2048): "a block cannot be 2048 x 1 x 1 threads",
        reverse("strict", shared=1 << 20): "bytes of dynamic shared memory",
        reverse("loose", grid=6): "not a whole number of clusters",
        reverse("loose", at=4100, grid=5 << 25): "ok",
        f'show("qqqqq"), {reverse("loose", x=(1 << 30, 1))}': f"{1 << 32} 4 in clusters "
        "of 5 ok",
    }
    assert_reports(on_mock, ["strict", "loose"], cases)


def test_only_a_thread_kernel_is_launched_with_blocks(export, on_mock):
    assert export("declared", *HOPPER) == export("scale", *VECTORS) == 0
    grid, slots = "(int64_t[]){2, 1, 1}", "(int64_t[]){4096, 64, 4, 9, 0, 0, 0}"
    blocks = "&MAKE(smalti_blocks, {8, 4, 1}, {1, 1, 1}, 100)"
    launch = f"smalti_kernel_launch_blocks(declared, {grid}, {blocks}, NULL, {slots})"
    cases = {
        f'show("qiii"), {launch}': "<<<2 1 1, 8 4 1, 100, 0>>> 4096 64 4 9 ok",
        launch.replace("declared", "scale"): "a tile kernel chooses its own blocks",
        f"smalti_kernel_launch(declared, {grid}, NULL, {slots})": "size of its blocks",
    }
    assert_reports(on_mock, ["declared", "scale"], cases)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_many_headers_with_awkward_names(export, on_mock, language):
    assert export("thread_numbers", *NUMBERS, "-o", "numbers.h", *HOPPER) == 0
    assert export("nothing", *HOPPER) == export("declared", *HOPPER) == 0
    awkward = 'float32[::1] # */ "é" ??/\n# /* \\'
    assert export("größe", awkward, *["int16"] * 5, "-o", "a */ 'b'/size", *HOPPER) == 0
    for path in Path("a */ 'b'").iterdir():
        path.rename(path.name)
    one = "DIM(1, 1, 1), DIM(1, 1, 1), 0, NULL"
    out = array("numbers_arg_out", 16, [6], [1], "double")
    values = "true, -3, 4000000000u, -5000000000, 1.5f, 0.1"
    x = array("declared_arg_x", 16, [1], [1], "int32_t")
    calls = [
        f'show("qiibbiqfd"), numbers_launch(numbers, {one}, {out}, {values})',
        f"nothing_launch(nothing, {one})",
        f"declared_launch(declared, {one}, {x}, 3)",
        f"size_launch(size, {one}, {array('size_arg_int', 0, [1], [1])}, 1, 2, 3, 4, 5)",
    ]
    assert on_mock(["numbers", "nothing", "declared", "size"], calls, language) == [
        "<<<1 1 1, 1 1 1, 0, 0>>> 16 6 8 1 -3 -294967296 -5000000000 1.5 0.1 ok",
        "ok",
        "ok",
        "kernel 'größe': argument 'int': it has elements, but its address is null",
    ]


def test_a_load_refuses_what_does_not_belong(export, on_mock):
    assert export("scale", *VECTORS) == 0
    assert export("nothing", "--arch", "sm_80") == 0
    text = Path("scale.h").read_text().replace("/* format */ 1", "/* format */ 2")
    Path("later.h").write_text(text.replace("scale_", "later_"))
    shutil.copy("scale.cubin", "later.cubin")
    calls = [
        'scale_load(cubin, readCubin("scale.cubin") - 1, 0, &scale)',
        'scale_load(cubin, readCubin("scale.cubin"), 2, &scale)',
    ]
    older, later, truncated, absent = on_mock(["scale", "nothing", "later"], calls)
    assert older.endswith("it was exported for sm_80, but the Mock H100 is sm_90")
    assert "exported in format 2, but this runtime reads formats up to 1" in later
    assert "not the cubin that was exported with its header" in truncated
    assert absent == "kernel 'scale': there is no GPU 2"


@pytest.mark.parametrize("language", ["c", "c++"])
def test_headers_of_format_1_still_launch(tmp_path, on_mock, language):
    """Never write them again. They belong to a stand-in for a cubin."""
    names = ["matmul", "reverse", "scale"]
    for name in names:
        shutil.copy(HERE / f"format1/{name}.h", tmp_path)
        (tmp_path / f"{name}.cubin").write_bytes(b"\x7fELF")
    a = array("matmul_arg_a", 1 << 20, [300, 64], [72, 1], "void")
    b = array("matmul_arg_b", 2 << 20, [64, 512], [512, 1], "void")
    out = array("matmul_arg_out", 3 << 20, [300, 512], [520, 1], "void")
    matmul = f"matmul_launch(matmul, DIM(3, 2, 1), NULL, {a}, {b}, {out})"
    x = array("scale_arg_x", 4096, [64], [2], "int32_t")
    y = array("scale_arg_y", 8192, [64], [2], "int32_t")
    scale = f"scale_launch(scale, DIM(1, 1, 1), NULL, {x}, {y}, 32)"
    calls = [
        f'show("{"qiiii" * 3}iiiMMM"), {matmul}',
        f'show("qiiiiqiiii"), {reverse("reverse")}',
        f'show("qiiqiii"), {scale}',
        matmul.replace("{72,", "{68,"),
        reverse("reverse", x=(96, 1)),
        scale.replace(", 32)", ", 33)"),
    ]
    assert on_mock(names, calls, language) == [
        "<<<6 1 1, 384 1 1, 229440, 0>>> 1048576 300 64 72 1 2097152 64 512 512 1 "
        "3145728 300 512 520 1 3 2 1 [3145728 512 300 1040] [1048576 64 300 144] "
        "[2097152 512 64 1024] ok",
        "<<<5 1 1, 96 1 1, 384, 7>>> 4096 5 96 4 20 1099511627776 5 96 384 4 ok",
        "<<<1 1 1, 32 1 1, 0, 0>>> 4096 64 2 8192 64 2 32 ok",
        "kernel 'matmul_kernel': argument 'a': its stride along axis 0 is 68, which is "
        "not a positive multiple of 8; export with --unaligned to allow that",
        "kernel 'reverse': argument 'x': it must be contiguous, so its stride along "
        "axis 0 must be 1, not 96",
        "kernel 'scale': argument 'factor': 33 is not a multiple of 16",
    ]

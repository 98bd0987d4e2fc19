"""An installed runtime, a mock driver, and ways to export kernels and build programs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from smalti import _cli, _toolkit

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
LANGUAGES = {"c": ["cc", "-std=c11"], "c++": ["c++", "-std=c++17"]}


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where the runtime is installed, having been built alone."""
    build, prefix = map(tmp_path_factory.mktemp, ["runtime", "the prefix"])
    # As one file it compiles several times sooner.
    options = ["-GNinja", "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"]
    for arguments in [
        ["-S", ROOT / "runtime", "-B", build, *options, "-DCMAKE_INSTALL_LIBDIR=lib"],
        ["--build", build],
        ["--install", build, "--prefix", prefix],
    ]:
        subprocess.run(["cmake", *arguments], check=True)
    return prefix


@pytest.fixture(scope="session")
def toolkit():
    for root in _toolkit.roots():
        if all(Path(root, part).exists() for part in ["include/cuda.h", "bin/nvcc"]):
            return Path(root)
    pytest.skip("needs the CUDA toolkit")


@pytest.fixture(scope="session")
def mock(tmp_path_factory, toolkit):
    """The folder of a libcuda that needs no GPU."""
    folder = tmp_path_factory.mktemp("mock")
    build = ["c++", "-std=c++17", "-O1", "-shared", "-fPIC", HERE / "mock_kernels.cpp"]
    build += ["-I", toolkit / "include", "-o", folder / "libcuda.so.1"]
    subprocess.run(build, check=True)
    return folder


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Runs the command in the test's folder, and returns its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run(*arguments, module=HERE / "exported_kernels.py"):
        return _cli.main(["export", str(module), *arguments])

    return run


@pytest.fixture
def build(tmp_path, prefix):
    """Compiles a source, which may include the headers in the test's folder."""

    def run(source, *options, language="c"):
        (tmp_path / "program.c").write_text(source, "utf-8")
        command = [*LANGUAGES[language], *STRICT, "-x", language, tmp_path / "program.c"]
        command += ["-x", "none", "-I", prefix / "include", "-L", prefix / "lib"]
        command += ["-lsmalti-runtime", f"-Wl,-rpath,{prefix / 'lib'}", *options]
        subprocess.run([*command, "-o", tmp_path / "program"], check=True)
        return tmp_path / "program"

    return run


@pytest.fixture
def on_mock(tmp_path, build, mock):
    """Gives what each call, a C expression, asks of the driver, or else its error.

    Each of `names` is a header, and a variable that holds its loaded kernel.
    """

    def run(names, calls, language="c"):
        source = "".join(f'#include "{name}.h"\n' for name in names)
        source += f'#include "{HERE / "calls.h"}"\nint main(void) {{\n'
        source += "".join(f"LOAD({name});\n" for name in names)
        source += "".join(f"REPORT({call});\n" for call in calls)
        program = build(source + "}\n", mock / "libcuda.so.1", language=language)
        environment = os.environ | {"LD_LIBRARY_PATH": str(mock)}
        output = subprocess.check_output([program], cwd=tmp_path, env=environment)
        return output.decode().splitlines()

    return run

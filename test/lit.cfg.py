"""Runs every .mlir file under test/, with Smalti's and LLVM's tools on the path."""
# ruff: noqa: F821

import os

import lit.formats

config.name = "Smalti"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs", "python", "unit"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.smalti_build_dir, "test")
config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(config.smalti_build_dir, "bin"),
        config.llvm_tools_dir,
        config.environment["PATH"],
    ]
)

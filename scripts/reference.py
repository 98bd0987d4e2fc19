"""Writes docs/reference from the TableGen files, or with --check compares them."""

import argparse
import json
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = ROOT / "include"
NOTICE = "<!-- Generated from include/smalti by `make format`. -->"

Records = dict[str, Any]


def read(path: Path, llvm: Path) -> Records:
    command: list[str | Path] = [
        llvm / "bin/llvm-tblgen",
        "--dump-json",
        "-I",
        INCLUDE,
        "-I",
        llvm / "include",
    ]
    records: Records = json.loads(subprocess.check_output([*command, path]))
    return records


def instances(records: Records, kind: str) -> list[Any]:
    return [records[name] for name in records["!instanceof"].get(kind, [])]


def entry(title: str, record: Any) -> list[str]:
    return [f"### `{title}`", f"{record['summary']}.", describe(record)]


def describe(record: Any) -> str:
    return textwrap.dedent(record["description"]).strip()


def fields(records: Records, op: Any) -> str:
    """An op's operands, attributes and results, with the cases of enumerations."""
    groups: dict[str, list[str]] = {"Operands": [], "Attributes": [], "Results": []}
    for side, group in [("arguments", "Operands"), ("results", "Results")]:
        for constraint, name in op[side]["args"]:
            record = records[constraint["def"]]
            is_attribute = "Attr" in record["!superclasses"]
            while record.get("baseAttr") and "enumerants" not in record:
                record = records[record["baseAttr"]["def"]]
            cases = [records[case["def"]]["str"] for case in record.get("enumerants", [])]
            listed = f" ({', '.join(cases)})" if cases else ""
            groups["Attributes" if is_attribute else group].append(f"`{name}`{listed}")
    return " ".join(
        f"{key}: {', '.join(names)}." for key, names in groups.items() if names
    )


def dialect_page(name: str, llvm: Path) -> Iterator[str]:
    records = read(INCLUDE / f"smalti/Dialect/{name.title()}/{name.title()}Ops.td", llvm)
    dialect = records[f"{name.title()}_Dialect"]
    yield from [f"# The `{name}` dialect", f"{dialect['summary']}.", describe(dialect)]
    for heading, kind, sigil, key in [
        ("Types", "TypeDef", "!", "mnemonic"),
        ("Attributes", "AttrDef", "#", "mnemonic"),
        ("Ops", "Op", "", "opName"),
    ]:
        owner = "dialect" if sigil else "opDialect"
        own = [x for x in instances(records, kind) if x[owner]["def"] == dialect["!name"]]
        yield f"## {heading}" * bool(own)
        for record in sorted(own, key=lambda record: record[key]):
            yield from entry(f"{sigil}{name}.{record[key]}", record)
            yield "" if sigil else fields(records, record)


def passes_page(llvm: Path) -> Iterator[str]:
    yield from ["# Passes", "Each is a flag of [`smalti-opt`](../tools.md)."]
    for path in sorted(INCLUDE.rglob("*Passes.td")):
        records = read(path, llvm)
        yield f"## {path.relative_to(INCLUDE / 'smalti')}"
        by_line = {
            int(x["!locs"][0].rpartition(":")[2]): x for x in instances(records, "Pass")
        }
        for _, record in sorted(by_line.items()):
            yield from entry(f"--{record['argument']}", record)
            for option in (records[each["def"]] for each in record["options"]):
                yield f"`{option['argument']}`: {option['description']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build directory")
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    cache = (options.build / "CMakeCache.txt").read_text().splitlines()
    [mlir] = [line.partition("=")[2] for line in cache if line.startswith("MLIR_DIR:")]
    llvm = Path(mlir).parents[2]
    pages = {name: dialect_page(name, llvm) for name in ("tile", "sched", "simt")}
    for name, paragraphs in (pages | {"passes": passes_page(llvm)}).items():
        text = "\n\n".join(filter(None, [NOTICE, *paragraphs])) + "\n"
        path = ROOT / "docs/reference" / f"{name}.md"
        if not options.check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is out of date; run `make format`")


if __name__ == "__main__":
    main()

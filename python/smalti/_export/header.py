"""Writes the C header of an exported kernel.

It is a stored format: what it says to the runtime changes only along with `FORMAT`.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from smalti._export.variant import C_TYPES, ExportError, Passed, Variant

FORMAT = 1

_TEMPLATE = """\
/* Written by `smalti export` for {arch}, from the kernel and arguments
 *
 *   {origin}
 *
 * Link with Smalti::runtime. After a failure, smalti_last_error says why. */

#ifndef {guard}
#define {guard}

#include <smalti_runtime.h>
#include <string.h>

#if SMALTI_EXPORT_FORMAT < {format}
#error "this kernel needs a newer Smalti runtime"
#endif

{structures}static inline const struct smalti_export *{prefix}_export(void) {{
{tables}  static const struct smalti_export exported = {{
      /* format */ {format},
      /* name */ {name},
      /* capability */ {capability},
      /* cubin_hash */ UINT64_C(0x{hash:016x}),
      /* info */ {info},
      /* parameters */ {parameters},
      /* assumptions */ {assumptions},
      /* small_grid */ {small_grid},
      /* carveout */ {carveout}}};
  return &exported;
}}

/* Loads the content of the cubin that was written with this header, on the GPU
 * with that ordinal. smalti_kernel_unload undoes it. */
static inline bool {prefix}_load(
    const void *cubin, size_t bytes, int device, struct smalti_kernel **kernel) {{
  return smalti_export_load({prefix}_export(), cubin, bytes, device, kernel);
}}

/* Checks the arguments and queues the kernel on a CUstream. It does not wait.
 * The grid counts blocks, and strides count elements. */
static inline bool {prefix}_launch(
    {signature}) {{
  const int64_t extents[3] = {{grid.x, grid.y, grid.z}};
{body}  return smalti_export_launch({prefix}_export(), kernel, extents,
                              {blocks}, stream, slots);
}}

#endif
"""


def prefix_for(name: str) -> str:
    """What the C names of a header with this name start with."""
    prefix = _identifier(name)
    if prefix.lower().split("_")[0] == "smalti":
        raise ExportError("names that start with smalti are the runtime's; change -o")
    return prefix if prefix[:1].isalpha() else f"kernel_{prefix}".rstrip("_")


def write(variant: Variant, prefix: str, name: str, described: Sequence[str]) -> str:
    """`name` and `described` are as they were on the command line."""
    launch, parameters = variant.launch, variant.parameters
    named = list(zip(_c_names(parameters), parameters, strict=True))
    hidden = [*filter(None, map(_hidden, launch["parameters"]))]
    slot_count = sum(1 + 2 * each.rank for each in parameters)
    if slot_count + len(hidden) != len(launch["parameters"]):
        raise ExportError("the kernel has parameters that only Python can pass")
    listed = [(_string(each.name), each.rank, each.element_bytes) for each in parameters]
    assumptions = [
        (index, f"SMALTI_{kind}", axis, value)
        for index, each in enumerate(parameters)
        for kind, axis, value in each.assumptions
    ]
    info = (
        _string(launch["symbol"]),
        *(launch[key] for key in ("threads", "shared_bytes", "cluster", "persistent")),
        slot_count,
        _reference("hidden", hidden),
        launch.get("cooperative", False),
        launch.get("max_threads", 0),
    )

    by_threads = launch["threads"] == 0
    signature = ["const struct smalti_kernel *kernel", "struct smalti_dim3 grid"]
    body = [f"int64_t slots[{max(slot_count, 1)}] = {{0}};"]
    if by_threads:
        signature += ["struct smalti_dim3 block", "uint32_t shared_bytes"]
        blocks = _braces(("block", variant.cluster, "shared_bytes"))
        body.append(f"const struct smalti_blocks blocks = {blocks};")
    signature.append("void *stream")
    for c_name, each in named:
        kind = f"struct {prefix}_{c_name}" if each.element_bytes else C_TYPES[each.dtype]
        signature.append(f"{kind} {c_name}")
    body += _fill_slots(named)

    cubin_hash = _hash(variant.cubin)
    return _TEMPLATE.format(
        arch=variant.arch,
        assumptions=_reference("assumptions", assumptions),
        blocks="&blocks" if by_threads else "NULL",
        body="".join(f"  {line}\n" for line in body),
        capability=variant.arch.removeprefix("sm_"),
        carveout=variant.carveout,
        format=FORMAT,
        # Two kernels whose names collide then give an error, and not one kernel.
        guard=f"SMALTI_EXPORTED_{prefix}_{cubin_hash:016X}",
        hash=cubin_hash,
        info=_braces(info),
        name=_string(name),
        origin=_escape(shlex.join([name, *described])),
        parameters=_reference("parameters", listed),
        prefix=prefix,
        signature=",\n    ".join(signature),
        small_grid=_braces(variant.small_grid),
        structures="".join(
            _structure(f"{prefix}_{c_name}", each)
            for c_name, each in named
            if each.element_bytes
        ),
        tables=_table("smalti_hidden_parameter", "hidden", hidden)
        + _table("smalti_export_parameter", "parameters", listed)
        + _table("smalti_assumption", "assumptions", assumptions),
    )


def _c_names(parameters: Sequence[Passed]) -> list[str]:
    """The prefix keeps them clear of keywords, macros and the header's own names."""
    names: list[str] = []
    for each in parameters:
        name = f"arg_{_identifier(each.name)}".rstrip("_")
        while name in names:
            name += f"_{len(names)}"
        names.append(name)
    return names


def _structure(tag: str, array: Passed) -> str:
    element = "const " * (not array.written) + C_TYPES.get(array.dtype, "void")
    fields = [f"{element} *data;"]
    if array.dtype not in C_TYPES:
        fields[0] += f" /* Of {_escape(array.dtype)}. */"
    if array.rank:
        fields += [f"int64_t {field}[{array.rank}];" for field in ("shape", "strides")]
    return f"struct {tag} {{\n" + "".join(f"  {each}\n" for each in fields) + "};\n\n"


def _fill_slots(named: Iterable[tuple[str, Passed]]) -> Iterator[str]:
    slot = 0
    for name, each in named:
        if each.element_bytes:
            yield f"slots[{slot}] = (intptr_t){name}.data;"
        elif each.dtype.startswith("float") or each.dtype == "uint64":
            yield f"memcpy(slots + {slot}, &{name}, sizeof {name});"
        else:
            yield f"slots[{slot}] = {name};"
        slot += 1
        for field in (f"{name}.shape", f"{name}.strides") if each.rank else ():
            yield f"memcpy(slots + {slot}, {field}, sizeof {field});"
            slot += each.rank


def _hidden(parameter: dict[str, Any]) -> tuple[object, ...] | None:
    """A `smalti_hidden_parameter`, if the runtime fills this parameter."""
    if "grid_extent" in parameter:
        return False, parameter["grid_extent"], (0, 0, 0, [0], [0], [0], 0)
    if "box" not in parameter:
        return None
    sizes = parameter["base"], parameter["element_bytes"], len(parameter["box"])
    lists = (parameter[key] or [0] for key in ("extents", "strides", "box"))
    return True, 0, (*sizes, *lists, parameter["swizzle"])


def _table(tag: str, name: str, rows: Sequence[object]) -> str:
    lines = "".join(f"      {_braces(row)},\n" for row in rows)
    return lines and f"  static const struct {tag} {name}[] = {{\n{lines}  }};\n"


def _reference(name: str, rows: Sequence[object]) -> str:
    """A table's length and address. C has no empty arrays."""
    return f"{len(rows)}, {name if rows else 'NULL'}"


def _braces(value: object) -> str:
    if isinstance(value, tuple | list):
        return "{" + ", ".join(map(_braces, value)) + "}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _identifier(text: str) -> str:
    spelled = "".join(each if each.isascii() else f"_u{ord(each):x}_" for each in text)
    return "_".join(re.findall("[A-Za-z0-9]+", spelled))


def _escape(text: str) -> str:
    """Spells in octal all that could end a string or a comment, or be a trigraph."""
    return "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b'"*?\\' else f"\\{byte:03o}"
        for byte in text.encode(errors="surrogateescape")
    )


def _string(text: str) -> str:
    return f'"{_escape(text)}"'


def _hash(content: bytes) -> int:
    """FNV-1a, in 64 bits."""
    value = 0xCBF29CE484222325
    for byte in content:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value

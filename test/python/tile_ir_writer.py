"""Writes Tile IR bytecode, for what cuTile's front end never makes.

A test spells out an op's fields: an integer is a varint, a list is its length and its
items, and bytes are themselves. Types and values are their numbers.
"""

import struct

import numpy as np

import smalti

TAGS = {"i1": 0, "i8": 1, "i16": 2, "i32": 3, "i64": 4, "f16": 5, "f32": 7, "f64": 9}
TAGS |= {"tf32": 8, "token": 17, "f4E2M1FN": 19, "i4": 22}
DYNAMIC = -(2**63)
# The opcodes that tests use.
ADDI, ASSUME, ATOMIC_RMW, BITCAST, BREAK, BROADCAST, CAT = 3, 6, 8, 9, 10, 11, 12
CMPI, CONSTANT, CONTINUE, EXP, EXTI, EXTRACT, FOR, FTOF = 15, 16, 17, 23, 37, 38, 41, 42
FTOI, GET_GLOBAL, INDEX_SPACE, TENSOR_SHAPE, BLOCK_ID, IF = 43, 44, 45, 47, 48, 50
INT_TO_PTR, IOTA, JOIN, LOAD, LOAD_VIEW, LOOP, PARTITION = 51, 58, 60, 61, 62, 65, 66
TENSOR_VIEW, TOKEN, MULHI, MULI, NEGI, OFFSET, PRINT = 67, 68, 77, 78, 80, 81, 85
PTR_TO_INT, PTR_TO_PTR, RESHAPE, RETURN, SELECT, STORE = 86, 87, 91, 92, 95, 101
STORE_VIEW, TANH, YIELD, ALLOCA, FENCE_ALIAS = 102, 106, 109, 113, 122


def encode(*fields):
    out = bytearray()
    for field in fields:
        if isinstance(field, list):
            out += encode(len(field), *field)
        elif isinstance(field, int):
            while field > 127:
                out.append(field & 127 | 128)
                field >>= 7
            out.append(field)
        else:
            out += field
    return bytes(out)


def packed(code, numbers):
    return [struct.pack("<" + code, each) for each in numbers]


class Table(dict):
    def __missing__(self, entry):
        return self.setdefault(entry, len(self))

    def to_bytes(self, code):
        starts = np.cumsum([0, *map(len, self)])[:-1]
        count = encode(len(self)).ljust(struct.calcsize(code), b"\xcb")
        return encode(count, *packed(code, starts), *self)


class File:
    """A file of one kernel, `k`. A type is written as in "4 8 f32" or "*i32"."""

    def __init__(self, *parameters, minor=4):
        self.minor = minor
        self.strings, self.types, self.constants = Table(), Table(), Table()
        self.globals, self.hints = [], None
        self.parameters = [*map(self.type, parameters)]
        self.arguments = range(len(parameters))
        self.ops, self.next_value = [], len(parameters)

    def since(self, minor, *fields):
        return encode(*fields) if self.minor >= minor else b""

    def string(self, text):
        return self.strings[text.encode()]

    def scalar(self, name):
        if name.startswith("*"):
            return self.types[encode(12, self.since(4, 0), self.scalar(name[1:]))]
        return self.types[encode(TAGS[name])]

    def type(self, text):
        if isinstance(text, int):
            return text
        *shape, name = text.split()
        if name == "token":
            return self.scalar(name)
        return self.types[encode(13, self.scalar(name), packed("q", map(int, shape)))]

    def tensor_type(self, name, extents, strides):
        sizes = packed("q", extents), packed("q", strides)
        return self.types[encode(14, self.since(4, 0), self.scalar(name), *sizes)]

    def partition_type(self, tensor, shape, axes, padding):
        body = encode(packed("i", shape), tensor, packed("i", axes))
        flagged = (1, body) if self.minor >= 3 else (body, 1)
        return self.types[encode(15, *flagged, padding)]

    def data(self, values):
        raw = values if isinstance(values, bytes) else values.tobytes()
        return self.constants[encode(len(raw), raw)]

    def define(self, name, type, values):
        entry = (self.string(name), self.type(type), self.data(values), 0)
        self.globals.append(encode(*entry, self.since(3, 0, 0)))

    def op(self, opcode, results, *fields):
        """A list of result types is counted, and a tuple or a single one is not."""
        several = isinstance(results, list | tuple)
        types = [*map(self.type, results if several else [results])]
        head = [types] if isinstance(results, list) else types
        self.ops.append(encode(opcode, *head, *fields))
        first, self.next_value = self.next_value, self.next_value + len(types)
        return range(first, self.next_value) if several else first

    def region(self, fill, *types):
        outer, first = self.ops, self.next_value
        self.ops, self.next_value = [], first + len(types)
        fill(*range(first, self.next_value))
        ops, self.ops, self.next_value = self.ops, outer, first
        return encode(1, [*map(self.type, types)], ops)

    def constant(self, type, values):
        return self.op(CONSTANT, type, self.data(values))

    def i32(self, number):
        return self.constant("i32", np.int32(number))

    def equals(self, value, number):
        return self.op(CMPI, "i1", 0, 1, value, self.i32(number))

    def branch(self, condition, then, otherwise=None, results=()):
        other = self.region(otherwise) if otherwise else 0
        return self.op(IF, [*results], condition, [self.region(then), other])

    def end(self, opcode, *values):
        self.op(opcode, [], [*values])

    def spread(self, value, name, size):
        return self.op(BROADCAST, f"{size} {name}", self.op(RESHAPE, f"1 {name}", value))

    def row(self, pointer, name, size):
        """The pointers to `size` elements in a row."""
        first = self.spread(pointer, f"*{name}", size)
        return self.op(OFFSET, f"{size} *{name}", first, self.op(IOTA, f"{size} i32"))

    def load(self, type, pointers, after=None):
        order = (0, 0, pointers) if after is None else (16, 0, pointers, after)
        return self.op(LOAD, (type, "token"), *order)

    def store(self, pointers, value, after=None):
        if after is None:
            return self.op(STORE, "token", 0, 0, pointers, value)
        return self.op(STORE, "token", 8, 0, pointers, value, after)

    def to_bytes(self):
        code = encode(*self.ops, RETURN, [], [])
        signature = self.types[encode(16, self.parameters, [])]
        flags = (6, 0, 11, self.hints) if self.hints else (2, 0)
        function = encode(self.string("k"), signature, *flags, len(code), code)
        sections = {
            2: encode([function]),
            6: encode(self.globals),
            4: self.constants.to_bytes("Q"),
            5: self.types.to_bytes("I"),
            1: self.strings.to_bytes("I"),
        }
        body = (encode(number, len(each), each) for number, each in sections.items())
        return encode(b"\x7fTileIR\0", 13, self.minor, 0, 0, *body, 0)

    def kernel(self, folder):
        (folder / "k.tileirbc").write_bytes(self.to_bytes())
        return smalti.load(folder / "k.tileirbc")["k"]

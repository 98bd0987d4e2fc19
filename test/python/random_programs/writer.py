"""What the generators share: indented lines, weighted choices and loading a source."""

import contextlib
import linecache
import random
import zlib

# Ends a line that keeps a program free of races and wild accesses. Shrinking spares it.
KEEP = "  # keep"


class Writer:
    """Writes a program whose every choice follows from a seed."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.depth = 0
        self._count = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def either(self, *weighted):
        """Calls one of the (weight, function) pairs."""
        weights, functions = zip(*weighted, strict=True)
        return self.random.choices(functions, weights)[0]()

    def fresh(self, prefix):
        self._count += 1
        return f"{prefix}{self._count}"

    def line(self, text):
        self.lines.append("    " * self.depth + text)

    @contextlib.contextmanager
    def under(self, header):
        self.line(header)
        self.depth += 1
        yield
        self.depth -= 1

    def source(self):
        return "\n".join(self.lines) + "\n"


def load(source, **names):
    """The function `kernel` of a source whose globals are `names`."""
    path = f"program_{zlib.crc32(source.encode()):08x}.py"
    linecache.cache[path] = (len(source), None, source.splitlines(True), path)
    names["__name__"] = __name__
    exec(compile(source, path, "exec"), names)
    return names["kernel"]

"""Traces a whole kernel into a module of one function."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any, NamedTuple

from smalti._native import Module
from smalti.frontend import calls, statements
from smalti.frontend.diagnostics import Location, SourceError
from smalti.frontend.emitter import Emitter, Language, StaticEvalError, active
from smalti.frontend.scopes import Frame
from smalti.frontend.values import Handle


class Traced(NamedTuple):
    """A kernel as IR."""

    module: Module
    symbol: str
    # The positions, among all the arguments, of the arrays that it may write.
    written: tuple[int, ...]


# Adds a parameter to the kernel, given its type and its attributes.
AddParameter = Callable[[str, str], Handle]


def trace_kernel(
    language: Language,
    function: FunctionType,
    make_arguments: Callable[[AddParameter], list[Any]],
    attributes: str,
    arch: str,
) -> tuple[Module, str]:
    """Returns the module, and the symbol of its `func.func`, which gets `attributes`."""
    code = function.__code__
    head = Location(code.co_filename, code.co_firstlineno, 0, None, code.co_name)
    with _located_errors(language, lambda: head):
        kernel = calls.Closure.of(function)
    frame = Frame(kernel.source, function, None, {})
    emit = Emitter(language, frame)
    types, facts = [], []

    def add_parameter(ir_type: str, known: str) -> Handle:
        types.append(ir_type)
        facts.append(f"{{{known}}}")
        return emit.parameter(emit.entry, ir_type)

    token = active.set(emit)
    try:
        with _located_errors(language, lambda: emit.frame.location()):
            frame.variables |= kernel.bind(make_arguments(add_parameter), {})
            statements.run(frame, kernel.source.flow.body)
    finally:
        active.reset(token)

    frame.node = kernel.source.node
    symbol = _symbol(function.__name__)
    emit.ops("func.return", ())
    body = emit.builder.block()
    with emit.inside(body):
        signature = (
            f'sym_name = "{symbol}", function_type = ({", ".join(types)}) -> (), '
            f"arg_attrs = [{', '.join(facts)}], {attributes}"
        )
        emit.ops("func.func", (), (), signature, [emit.entry])
    module, problems = emit.builder.finish(body, f'smalti.arch = "{arch}"')
    if module is None:
        message, filename, line, column = problems[0]
        raise language.errors[RuntimeError](
            f"the kernel's IR is not valid: {message}",
            Location(filename, line, column - 1) if line else head,
        )
    return module, symbol


def _symbol(name: str) -> str:
    """A name that PTX and C accept."""
    name = re.sub(r"[^A-Za-z0-9_]", lambda match: f"_{ord(match[0]):x}", name)
    return name if name[:1].isalpha() else f"kernel{name}"


@contextmanager
def _located_errors(language: Language, where: Callable[[], Location]) -> Iterator[None]:
    """Turns Python's errors into the language's, at the user's line."""
    try:
        yield
    except SourceError as error:
        # A new one, whose traceback leaves out the interpreter.
        raise type(error)(error.message, error.loc or where()) from None
    except Exception as error:
        kinds = [kind for kind in type(error).__mro__ if kind in language.errors]
        if not kinds:
            raise
        message = f"there is no key {error}" if type(error) is KeyError else str(error)
        cause = error.__cause__ if isinstance(error, StaticEvalError) else None
        raise language.errors[kinds[0]](message, where()) from cause

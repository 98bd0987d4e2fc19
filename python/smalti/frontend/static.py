"""Expressions that Python itself evaluates while a kernel is compiled."""

import ast
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from smalti.frontend import expressions
from smalti.frontend.diagnostics import SourceError
from smalti.frontend.emitter import StaticEvalError, emitter
from smalti.frontend.scopes import Frame
from smalti.frontend.values import Leaf, describe, is_constant

MAX_STATIC_ITEMS = 1000

T = TypeVar("T")


def static_eval(expr: T, /) -> T:
    """Evaluates `expr` as ordinary Python, at compile time.

    It may use any syntax and call any function. Tiles in it can be inspected, selected
    and computed with, but it cannot touch device memory.
    """
    raise SyntaxError("static_eval() must be called directly, in a kernel")


def static_assert(condition: object, message: object = None, /) -> None:
    """Fails to compile unless `condition` is true. Both are as in `static_eval`."""
    raise SyntaxError("static_assert() must be called directly, in a kernel")


def static_iter(iterable: Iterable[T]) -> Iterable[T]:
    """Unrolls the `for` that it stands in. `iterable` is as in `static_eval`."""
    raise SyntaxError("static_iter() can stand only after `for ... in`, in a kernel")


def ensure_constant(value: T, /) -> T:
    """Returns `value`, and fails to compile unless it is known at compile time."""
    if not is_constant(value):
        raise AssertionError(f"{describe(value)} is not known at compile time")
    return value


def special_call(frame: Frame, node: ast.Call, callee: object) -> Any:
    """A call of `static_eval` or `static_assert`."""
    first, *message = _arguments(frame, node, 1 if callee is static_eval else 2)
    value = on_host(frame, first)
    if callee is static_eval:
        return value
    if isinstance(value, Leaf) and is_constant(value):
        value = bool(value)
    if not isinstance(value, bool):
        raise TypeError(f"static_assert() needs a constant bool, not {describe(value)}")
    frame.node = node
    check(frame, value, message[0] if message else None)
    return None


def check(frame: Frame, condition: bool, message: ast.expr | None) -> None:
    if not condition:
        node = frame.node
        text = None if message is None else on_host(frame, message)
        frame.node = node
        suffix = "" if text is None else f": {text}"
        raise AssertionError(f"static assertion failed{suffix}")


def items(frame: Frame, node: ast.expr) -> Sequence[Any] | None:
    """What to unroll a loop over, if `node` is a call of `static_iter`."""
    if not isinstance(node, ast.Call) or not _is_dotted_name(node.func):
        return None
    if expressions.evaluate(frame, node.func) is not static_iter:
        return None
    iterable = on_host(frame, *_arguments(frame, node, 1))
    found = list(itertools.islice(iterable, MAX_STATIC_ITEMS + 1))
    if len(found) > MAX_STATIC_ITEMS:
        raise StaticEvalError(f"static_iter() unrolls at most {MAX_STATIC_ITEMS} items")
    return found


def _is_dotted_name(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name)


def _arguments(frame: Frame, node: ast.Call, most: int) -> list[ast.expr]:
    frame.node = node
    starred = any(isinstance(each, ast.Starred) for each in node.args)
    if node.keywords or starred or not 1 <= len(node.args) <= most:
        count = "one argument" if most == 1 else "one or two arguments"
        raise SyntaxError(f"{ast.unparse(node.func)}() takes {count}, by position")
    return node.args


def on_host(frame: Frame, node: ast.expr) -> Any:
    frame.node = node
    scope = {}
    unset = {}
    for each in ast.walk(node):
        if isinstance(each, ast.NamedExpr):
            raise SyntaxError("a compile-time expression cannot assign to a variable")
        if isinstance(each, ast.Name):
            try:
                scope[each.id] = frame.look_up(each.id)
            except (NameError, TypeError) as error:  # It may never be read.
                unset[each.id] = error

    def refuse(what: str) -> Exception:
        return StaticEvalError(f"a compile-time expression cannot hold {what}")

    code = compile(ast.Expression(node), frame.source.filename, "eval")
    try:
        with emitter().restricted(refuse):
            return eval(code, scope | {"__builtins__": {}})
    except (SourceError, StaticEvalError):
        raise
    except Exception as error:
        if isinstance(error, NameError) and error.name in unset:
            raise unset[error.name] from None
        raise StaticEvalError(
            f"a compile-time expression raised {type(error).__name__}: {error}"
        ) from error

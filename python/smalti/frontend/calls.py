"""Calls: Python functions are inlined, the language's own are run."""

from __future__ import annotations

import ast
import dataclasses
import enum
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from smalti.frontend import expressions, statements
from smalti.frontend.emitter import active, emitter
from smalti.frontend.flow import FunctionNode
from smalti.frontend.scopes import RESULT, Frame
from smalti.frontend.source import Source, capture, source_of
from smalti.frontend.values import UnreachableError, describe, is_constant

MAX_CALL_DEPTH = 64

# What Python itself may run: it has no effects, and takes leaves as they are.
_PURE: tuple[Callable[..., Any], ...] = (
    *(len, tuple, dict, slice, isinstance, hasattr, type, str, repr, sum, all, any),
    *(abs, pow, divmod, round, dataclasses.replace, functools.partial),
)
_PURE_IDS = frozenset(map(id, _PURE))
_PURE_METHODS: dict[type, tuple[str, ...]] = {dict: ("get",), tuple: ("index", "count")}
_MUTATING_OPERATORS = (operator.setitem, operator.delitem, operator.call)


class DeviceFunction:
    """A function that kernels may call and the host may not."""

    def __init__(self, function: FunctionType) -> None:
        functools.update_wrapper(self, function)
        capture(function)
        self._function = function

    def __get__(self, owner: object, kind: object = None) -> object:
        return self if owner is None else MethodType(self, owner)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        what = f"{self._function.__name__}()"
        if active.get(None) is None:
            raise RuntimeError(f"{what} can be called only from a kernel")
        emitter().require_unrestricted(f"a call of {what}")
        return call(self._function, *arguments, **keywords)


class Closure:
    """A function with all that inlining it takes."""

    def __init__(
        self,
        source: Source,
        outer: Frame | FunctionType,
        defaults: Sequence[Any],
        keyword_defaults: Mapping[str, Any],
    ) -> None:
        self.source = source
        self.outer = outer
        positional = [*source.node.args.posonlyargs, *source.node.args.args]
        self.positional = [each.arg for each in positional]
        self.defaults = {
            **dict(zip(reversed(self.positional), reversed(defaults), strict=False)),
            **keyword_defaults,
        }

    @staticmethod
    def of(function: FunctionType) -> Closure:
        defaults = function.__defaults__ or ()
        keyword_defaults = function.__kwdefaults__ or {}
        return Closure(source_of(function), function, defaults, keyword_defaults)

    @staticmethod
    def define(frame: Frame, node: FunctionNode) -> Closure:
        """A function that is defined inside a kernel."""
        spec = node.args
        defaults = [expressions.evaluate(frame, each) for each in spec.defaults]
        keyword_defaults = {
            parameter.arg: expressions.evaluate(frame, default)
            for parameter, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
            if default is not None
        }
        return Closure(frame.source.nested(node), frame, defaults, keyword_defaults)

    def __repr__(self) -> str:
        return f"the function {self.source.name} of line {self.source.node.lineno}"

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.run(self.bind(arguments, keywords))

    def run(self, variables: dict[str, Any]) -> Any:
        """Inlines the function, given the values of its parameters."""
        emit = emitter()
        caller = emit.frame
        if caller.depth >= MAX_CALL_DEPTH:
            raise RecursionError(
                f"calls are nested more than {MAX_CALL_DEPTH} deep; all calls are "
                "inlined, so recursion must end on a compile-time condition"
            )
        frame = emit.frame = Frame(self.source, self.outer, caller, variables)
        statements.run(frame, self.source.flow.body)
        emit.frame = caller
        if frame.is_abandoned():
            raise UnreachableError
        return frame.look_up(RESULT)

    def bind(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> dict[str, Any]:
        spec: ast.arguments = self.source.node.args
        name, count = self.source.name, len(self.positional)
        if len(arguments) > count and spec.vararg is None:
            raise TypeError(
                f"{name}() takes {count} positional arguments, not {len(arguments)}"
            )
        bound = dict(zip(self.positional, arguments, strict=False))
        keyword_only = [each.arg for each in spec.kwonlyargs]
        named = self.positional[len(spec.posonlyargs) :] + keyword_only
        others = {}
        for key, value in keywords.items():
            if key in named and key in bound:
                raise TypeError(f"{name}() is given `{key}` twice")
            if key in named:
                bound[key] = value
            elif spec.kwarg is None:
                raise TypeError(f"{name}() has no parameter `{key}`")
            else:
                others[key] = value
        bound = self.defaults | bound
        for parameter in self.positional + keyword_only:
            if parameter not in bound:
                raise TypeError(f"{name}() is missing the argument `{parameter}`")
        if spec.vararg is not None:
            bound[spec.vararg.arg] = tuple(arguments[count:])
        if spec.kwarg is not None:
            bound[spec.kwarg.arg] = others
        return bound


def call(callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Calls anything that a kernel can call."""
    language = emitter().language
    while True:
        if isinstance(callee, MethodType):
            callee, arguments = callee.__func__, (callee.__self__, *arguments)
        elif isinstance(callee, functools.partial):
            arguments = (*callee.args, *arguments)
            callee, keywords = callee.func, callee.keywords | keywords
        elif isinstance(callee, DeviceFunction):
            callee = callee._function
        else:
            break

    if type(callee) is Closure:
        return callee.__call__(*arguments, **keywords)
    if id(callee) in _PURE_IDS or _is_native(callee):
        return callee(*arguments, **keywords)
    if isinstance(callee, FunctionType):
        return Closure.of(callee).__call__(*arguments, **keywords)
    if (substitute := language.substitute(callee)) is not None:
        return substitute(*arguments, **keywords)
    if callee is getattr:
        return attribute(*arguments)
    if _runs_on_host(callee, arguments):
        return callee(*arguments, **keywords)
    if callable(callee) and isinstance(type(callee).__call__, FunctionType):
        return call(type(callee).__call__, callee, *arguments, **keywords)
    name = getattr(callee, "__qualname__", None) or describe(callee)
    hint = "; static_eval() runs Python at compile time" if callable(callee) else ""
    raise TypeError(f"a kernel cannot call {name}{hint}")


def attribute(owner: object, name: str, *default: object) -> Any:
    """`getattr`, with properties inlined."""
    member = getattr(type(owner), name, None)
    if type(member) is property:
        return call(member.fget, owner)
    return getattr(owner, name, *default)


def _is_native(callee: object) -> bool:
    if not isinstance(callee, FunctionType | type):
        return False
    # Not `__module__`, which functools.wraps copies to a user's wrapper.
    scope = callee.__globals__ if isinstance(callee, FunctionType) else {}
    module: str = scope.get("__name__") or callee.__module__ or ""
    return module.startswith((f"{emitter().language.package}.", "smalti.frontend."))


def _runs_on_host(callee: object, arguments: tuple[Any, ...]) -> bool:
    if isinstance(callee, type):
        if dataclasses.is_dataclass(callee):
            if not callee.__dataclass_params__.frozen:  # type: ignore[attr-defined]
                raise TypeError(f"the dataclass {callee.__name__} must be frozen")
            return True
        return issubclass(callee, tuple | enum.Enum)
    if not isinstance(callee, BuiltinFunctionType):
        return False
    if callee.__module__ == "math":
        if not is_constant(arguments):
            raise TypeError(f"math.{callee.__name__}() takes only constants")
        return True
    if callee.__module__ == "_operator":
        return callee not in _MUTATING_OPERATORS
    owner = type(callee.__self__)
    return owner is str or callee.__name__ in _PURE_METHODS.get(owner, ())

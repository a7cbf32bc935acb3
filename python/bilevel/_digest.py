"""A number that changes with the code of a class, and not with its comments or its place."""

import importlib.util
import zlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any


def _parts(value: Any, scope: dict[str, Any], seen: set[FunctionType]) -> Iterator[Any]:
    """Follow code to the functions and upper-case constants of its module that it names."""
    if isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        for part in _parts((value.__code__, value.__defaults__), value.__globals__, seen):
            yield None if part is value.__doc__ else part
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _parts(value.co_consts, scope, seen)
        for name in value.co_names:
            named = scope.get(name)
            if name.isupper() or (isinstance(named, FunctionType) and named.__globals__ is scope):
                yield from _parts(named, scope, seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _parts(item, scope, seen)
    elif value is None or isinstance(value, int | float | str):
        yield value


def bytecode_version() -> int:
    """Give a number that differs between Pythons that compile one text to other bytecode."""
    return int.from_bytes(importlib.util.MAGIC_NUMBER, "little")


def code_digest(classes: list[type]) -> int:
    """Digest the methods of the classes."""
    members = [getattr(m, "__func__", m) for each in classes for m in vars(each).values()]
    methods = tuple(member for member in members if isinstance(member, FunctionType))
    return zlib.crc32(repr(list(_parts(methods, {}, set()))).encode())

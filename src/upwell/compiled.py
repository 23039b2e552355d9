"""Numba kernels: compiled on first use, cached on disk, and free of the GIL."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from upwell.feedback import note

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they need not count references to arrays, which is slow in an inner loop.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Before it loads cached code, Numba imports its whole compiler and SciPy, which only compiling needs."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel(function: F) -> F:
    """Compile a function that sees only arrays and numbers, and makes no array."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    # With no folder to write to, Numba refuses to cache, and each run compiles afresh.
    with suppress(RuntimeError):
        compiled._cache = _QuickCache(function)
    return cast(F, compiled)


def inner(function: F) -> F:
    """Compile a function that only kernels call. Having no Python wrapper, it compiles faster."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def _load_word(typing_context: Any, data: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(pointer, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(data, types.intp), generate


def _prefetch(typing_context: Any, data: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte_pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [byte_pointer, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], shape)
        pointer = builder.bitcast(_address(context, builder, signature, arguments), byte_pointer)
        builder.call(hint, [pointer, flag(0), flag(3), flag(1)])

    return types.void(data, types.intp), generate


def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


load_word = intrinsic(_load_word)
"""In a kernel, the eight bytes from `data[index]` on as one little-endian number."""

trailing_zeros = intrinsic(_trailing_zeros)
"""In a kernel, the number of zero bits below a word's lowest one."""

prefetch = intrinsic(_prefetch)
"""In a kernel, start fetching `data[index]` into the processor's cache."""


@cache
def _announce() -> None:
    note("Compiling Upwell's inner loops. This takes some seconds, and happens once.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("upwell."):
            _announce()

    def on_end(self, compiling: Any) -> None:
        """Only the start is worth a word."""


event.register("numba:compile", _Announcer())

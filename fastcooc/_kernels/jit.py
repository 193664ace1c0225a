"""The one way to compile a kernel."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import overload

F = TypeVar("F", bound=Callable[..., Any])

_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()


class _Cache(FunctionCache):
    """numba's own key misses edits to a callee in another file, and bounds checking."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), _SOURCES, bool(numba.config.BOUNDSCHECK)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Skip numba's loading of its whole compiler, which compiled kernels do not need."""
        with suppress(OSError):
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs the next run its warm start, no more
            super().save_overload(sig, data)


def jit(function: F, *, helper: bool = False, reorder: bool = False) -> F:
    """Compile a kernel on first use, and keep the code on disk if there is a writable folder.

    Kernels allocate nothing, so they go without reference counts, which would otherwise be
    updated atomically in their loops.
    """
    kernel = numba.njit(
        nogil=True,
        error_model="numpy",
        fastmath={"reassoc", "contract"} if reorder else False,
        forceinline=helper,
        no_cpython_wrapper=helper,
        no_cfunc_wrapper=True,
        _nrt=False,
    )(function)
    if not helper:
        with suppress(RuntimeError):
            kernel._cache = _Cache(function)
    return kernel


def inline(function: F) -> F:
    """Compile a helper into each kernel that calls it. Python cannot call it."""
    return jit(function, helper=True)


def reduction(function: F) -> F:
    """Compile a helper whose float sums may be reordered, so that they vectorise."""
    return jit(function, helper=True, reorder=True)


def by_type(floats: F, integers: F) -> F:
    """Make one helper of two, chosen when compiling by the type of the first argument's items."""

    def helper(*args: Any) -> Any:
        raise TypeError("only a kernel can call a helper")

    @overload(helper, strict=False, jit_options={"_nrt": False, "forceinline": True})
    def choose(*args: Any) -> F:
        return floats if isinstance(args[0].dtype, numba.types.Float) else integers

    return cast(F, helper)

"""Holds BLAS to one thread while the pool supplies the threads."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

SMALL = 1 << 24  # multiply-adds that cost less than setting the limit


@lru_cache(maxsize=1)
def _libraries(imported: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import brings another."""
    return ThreadpoolController()


class _Guard:
    """The limit is process-wide, so the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self.limit = ExitStack()
        self.reset()

    def reset(self) -> None:
        self.limit.close()
        self.lock = threading.Lock()
        self.holders = 0


_guard = _Guard()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_guard.reset)


@contextmanager
def serial_blas(work: int) -> Iterator[None]:
    """Run BLAS on its caller's thread alone, if the job's multiply-adds make that worth it."""
    if work < SMALL:
        yield
        return
    with _guard.lock:
        if not _guard.holders:
            _guard.limit.enter_context(
                _libraries(len(sys.modules)).limit(limits=1, user_api="blas")
            )
        _guard.holders += 1
    try:
        yield
    finally:
        with _guard.lock:
            _guard.holders -= 1
            if not _guard.holders:
                _guard.limit.close()

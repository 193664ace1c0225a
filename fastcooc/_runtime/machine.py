"""The cores and memory that this process may use."""

from __future__ import annotations

import math
import os
from functools import cache
from pathlib import Path

UNKNOWN_MEMORY = 2**40


@cache
def _container_limit(name: str) -> tuple[int, ...]:
    """Return the numbers in a cgroup file: none if there is no such file, or no limit."""
    try:
        return tuple(map(int, Path("/sys/fs/cgroup", name).read_text().split()))
    except (OSError, ValueError):
        return ()


def cores() -> int:
    """Return the number of cores left by the affinity mask and the container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = _container_limit("cpu.max")
    return min(count or 1, math.ceil(quota[0] / quota[1])) if quota else count or 1


@cache
def memory() -> int:
    """Return the bytes of memory in the machine, or in the container if that has less."""
    if not hasattr(os, "sysconf"):
        return UNKNOWN_MEMORY
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min((physical, *_container_limit("memory.max")))


def require_memory(size: int, what: str, way_out: str) -> None:
    """Refuse work that cannot fit, before the system kills the process for trying."""
    if size > memory():
        raise ValueError(
            f"{what} needs {size / 1e9:,.1f} GB and there are {memory() / 1e9:,.1f} GB; {way_out}"
        )

"""The dot products of a few rows with a panel of items, summed in registers.

Both sides are packed by step: ``queries[step, row]`` and ``panel[step, lane]``. A step is one
float32, or two bytes. Each helper has a form for either.
"""

from __future__ import annotations

from typing import Any

from fastcooc._kernels import simd
from fastcooc._kernels.jit import by_type, inline, jit
from fastcooc._kernels.simd import add_byte_pairs, fill, fma, load, maximum, minimum, store
from fastcooc._runtime.arrays import Array

TILE_ROWS = 6  # with the lanes below, the sums fill three quarters of the registers
FLOAT_LANES = simd.REGISTERS // 8 * simd.REGISTER_BYTES // 4
BYTE_LANES = simd.REGISTER_BYTES
CACHED_NUMBERS = 1 << 16  # of panels that stay in the second-level cache


def _float_start(origins: Array, row: int) -> Any:
    return fill(origins[row], FLOAT_LANES)


def _byte_start(origins: Array, row: int) -> Any:
    return fill(origins[row], BYTE_LANES)


def _float_step(panel: Array, step: int, code: Any, sums: Any) -> Any:
    return fma(load(panel, step * FLOAT_LANES, FLOAT_LANES), code, sums)


def _byte_step(panel: Array, step: int, code: Any, sums: Any) -> Any:
    return add_byte_pairs(sums, load(panel, step * BYTE_LANES, BYTE_LANES), code)


def _float_lanes(codes: Array, values: Array, panel: int) -> Any:
    return load(values, panel * FLOAT_LANES, FLOAT_LANES)


def _byte_lanes(codes: Array, values: Array, panel: int) -> Any:
    return load(values, panel * BYTE_LANES, BYTE_LANES)


start_sums = by_type(_float_start, _byte_start)
add_step = by_type(_float_step, _byte_step)
panel_lanes = by_type(_float_lanes, _byte_lanes)


@inline
def tile_sums(queries: Array, origins: Array, panel: Array) -> tuple[Any, ...]:
    """Return a vector of sums for each of `TILE_ROWS` rows, begun at the row's origin."""
    s0, s1, s2 = start_sums(origins, 0), start_sums(origins, 1), start_sums(origins, 2)
    s3, s4, s5 = start_sums(origins, 3), start_sums(origins, 4), start_sums(origins, 5)
    for step in range(len(panel)):
        codes = queries[step]
        s0, s1 = add_step(panel, step, codes[0], s0), add_step(panel, step, codes[1], s1)
        s2, s3 = add_step(panel, step, codes[2], s2), add_step(panel, step, codes[3], s3)
        s4, s5 = add_step(panel, step, codes[4], s4), add_step(panel, step, codes[5], s5)
    return s0, s1, s2, s3, s4, s5


@jit
def write_cosines(tiles: Array, panels: Array, scratch: Array, out: Array) -> None:
    """Write the clipped products of packed float32 rows. ``scratch`` is two rows of zeros."""
    height, width = out.shape
    group = CACHED_NUMBERS // panels[0].size + 1
    for first in range(0, len(panels), group):
        for tile in range(len(tiles)):
            for panel in range(first, min(first + group, len(panels))):
                column = panel * FLOAT_LANES
                for i, sums in enumerate(tile_sums(tiles[tile], scratch[0], panels[panel])):
                    row, cosines = tile * TILE_ROWS + i, minimum(maximum(sums, -1), 1)
                    if row < height and column + FLOAT_LANES <= width:
                        store(out[row], column, cosines)
                    elif row < height:
                        store(scratch[1], 0, cosines)
                        for lane in range(width - column):
                            out[row, column + lane] = scratch[1, lane]

"""Exact nearest neighbours among dense rows.

A tile of rounded scores is summed in registers and turned into upper bounds (see `packing`). Only
an item whose bound reaches a query's k-th best is scored, in float64, from the vectors as given.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from fastcooc._kernels.bits import without_lowest
from fastcooc._kernels.dense import EUCLIDEAN, dot, squared_distance, tidy
from fastcooc._kernels.jit import inline, jit
from fastcooc._kernels.packing import Panels, Rows, Tiles
from fastcooc._kernels.ranking import Best, offer
from fastcooc._kernels.simd import at_least, fma, lowest_bit, to_float32
from fastcooc._kernels.tile import TILE_ROWS, add_step, panel_lanes, start_sums, tile_sums
from fastcooc._runtime.arrays import Array


class Side(NamedTuple):
    """Queries or items, as given and as packed."""

    given: Rows
    packed: Any


class State(NamedTuple):
    """Scratch for each padded query, and how many exact scores the filter may cost."""

    bars: Array  # float32: what an upper bound must reach
    masks: Array
    budget: float
    income: float  # added to the budget for each panel
    step: int  # panels


@inline
def _passing(sums: Any, tiles: Tiles, row: int, panels: Panels, panel: int, bars: Array) -> int:
    """Return the mask of the items whose upper bound reaches a query's bar."""
    scales = panel_lanes(panels.codes, panels.scales, panel)
    biases = panel_lanes(panels.codes, panels.biases, panel)
    bounds = fma((to_float32(sums) + tiles.slacks[row]) * scales, tiles.scales[row], biases)
    return at_least(bounds, bars[row])


@inline
def _tile(tiles: Tiles, tile: int, panels: Panels, panel: int, bars: Array, masks: Array) -> int:
    """Write the mask of each of a tile's queries against a panel, and return their union."""
    row, union = tile * TILE_ROWS, 0
    for i, sums in enumerate(
        tile_sums(tiles.codes[tile], tiles.origins[row:], panels.codes[panel])
    ):
        mask = masks[row + i] = _passing(sums, tiles, row + i, panels, panel, bars)
        union |= mask
    return union


@inline
def _one_row(tiles: Tiles, panels: Panels, panel: int, bars: Array, masks: Array) -> int:
    """Do as `_tile` does for a lone query, at the speed of memory."""
    query, items, sums = tiles.codes[0], panels.codes[panel], start_sums(tiles.origins, 0)
    for step in range(len(items)):
        sums = add_step(items, step, query[step, 0], sums)
    masks[0] = _passing(sums, tiles, 0, panels, panel, bars)
    return masks[0]


@inline
def _score(metric: int, queries: Rows, row: int, items: Rows, item: int) -> float:
    """Return the exact score. For Euclidean distance that is minus half its square."""
    query, vector = queries.vectors[row], items.vectors[item]
    if metric == EUCLIDEAN:
        return tidy(metric, -squared_distance(query, vector) / 2)
    return tidy(metric, dot(query, vector) * queries.factors[row] * items.factors[item])


@jit
def score_all(metric: int, queries: Rows, items: Rows, span: tuple[int, int], best: Best) -> None:
    """Offer each query every item in a span. For a few queries this beats packing the items."""
    for item in range(span[0], span[1]):
        for row in range(len(best.ids)):
            offer(best, row, item, _score(metric, queries, row, items, item))


@jit
def search(
    metric: int, queries: Side, items: Side, span: tuple[int, int], best: Best, state: State
) -> int:
    """Offer each query the items in a span, which begins on a panel's edge.

    Returns the item reached: the end of the span, unless the budget ran out.
    """
    tiles, panels, bars = queries.packed, items.packed, state.bars
    lanes, budget = panels.codes.shape[2], state.budget
    for row in range(len(best.ids)):
        bars[row] = best.scores[row, 0] - tiles.offsets[row]
    for first in range(span[0], span[1], lanes * state.step):
        if budget < 0:
            return first
        budget += state.income
        panel = first // lanes
        for tile in range(len(tiles.codes)):
            if len(best.ids) == 1:
                passed = _one_row(tiles, panels, panel, bars, state.masks)
            else:
                passed = _tile(tiles, tile, panels, panel, bars, state.masks)
            if not passed:
                continue
            for row in range(tile * TILE_ROWS, min((tile + 1) * TILE_ROWS, len(best.ids))):
                mask = state.masks[row]
                while mask:
                    item = first + lowest_bit(mask)
                    mask = without_lowest(mask)
                    if item < span[1]:
                        offer(
                            best, row, item, _score(metric, queries.given, row, items.given, item)
                        )
                        bars[row] = best.scores[row, 0] - tiles.offsets[row]
                        budget -= 1
    return span[1]

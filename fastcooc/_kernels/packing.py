"""Rounds vectors for the search tile, and bounds what the rounding loses.

A vector v becomes ``scale * (code + error)``, where the code is float32 or, for the byte tile,
small integers. For a query q and an item x, by the Cauchy-Schwarz inequality,

    q . x <= q.scale * x.scale * (q.code . x.code + slack)
    slack  = |q.error| * (|x.code| + |x.error|) + |q.code| * |x.error|

The byte tile sums in int16. Sums may wrap on the way, so only the last has to fit, and it does if
``|q.code| * |x.code|`` does.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy import float32, float64, int16, rint, sqrt

from fastcooc._kernels.dense import COSINE, DOT, EUCLIDEAN, dot
from fastcooc._kernels.jit import by_type, inline, jit, reduction
from fastcooc._runtime.arrays import Array

INT16_MAX = 2**15 - 1
CODE_LENGTH = 181.0  # the square root of INT16_MAX
BYTE_MAX = 127.0
BYTE_ZERO = 128  # items are stored unsigned
LEAST_SCALE = 1e-18  # the product of two stays a normal float32
FLOAT32_SLIP = 2.0**-23  # twice the unit roundoff
FLOAT64_SLIP = 2.0**-46  # covers `tidy` as well


class Rows(NamedTuple):
    """Vectors as they were given. ``factors`` makes them unit vectors for cosine, and is else 1."""

    vectors: Array
    factors: Array

    def rows(self, span: slice) -> Rows:
        """Return a view of some rows."""
        return Rows(self.vectors[span], self.factors[span])

    def unit(self, ids: Any) -> Array:
        """Return some rows times their factors, in float64."""
        return self.vectors[ids] * self.factors[ids, None]


class Frame(NamedTuple):
    """The metric, and the mean item. Items are centred on it, which shortens them."""

    metric: int
    centre: Array


class Panels(NamedTuple):
    """Packed items. ``codes[panel, step, lane]`` holds one float32, or two bytes."""

    codes: Array
    scales: Array
    biases: Array  # the part of a score that depends on the item alone


class Extent(NamedTuple):
    """The greatest lengths of any item's code, of its error, and of the centred item."""

    code: float
    error: float
    radius: float


class Tiles(NamedTuple):
    """Packed queries. ``codes[tile, step, row]`` holds one float32, or two bytes twice over."""

    codes: Array
    origins: Array  # where each sum starts, to cancel BYTE_ZERO
    scales: Array
    slacks: Array
    offsets: Array  # the part of a score that depends on the query alone, rounded up


@inline
def _centred(rows: Rows, index: int, centre: Array, share: float, out: Array) -> float:
    """Write a vector less a share of the centre, and return its length."""
    vector, factor = rows.vectors[index], rows.factors[index]
    for i in range(len(vector)):
        out[i] = vector[i] * factor - share * centre[i]
    return sqrt(dot(out, out))


@reduction
def _encode(vector: Array, scale: float, whole: bool, code: Array) -> tuple[float, float]:
    """Write the code, and return the lengths of the code and of its error."""
    inverse, length, error = 1 / scale, 0.0, 0.0
    for i in range(len(vector)):
        exact = vector[i] * inverse
        code[i] = rint(exact) if whole else float32(exact)
        length += code[i] * code[i]
        error += (exact - code[i]) * (exact - code[i])
    return sqrt(length), sqrt(error)


@inline
def _exceeds(vector: Array, limit: float) -> bool:
    found = False
    for i in range(len(vector)):
        found |= abs(vector[i]) > limit
    return found


def _put_floats(codes: Array, lane: int, code: Array) -> None:
    for step in range(len(codes)):
        codes[step, lane] = code[step]


def _put_bytes(codes: Array, lane: int, code: Array) -> None:
    for step in range(len(codes)):
        low, high = int(code[2 * step]), int(code[2 * step + 1])
        if codes.itemsize == 2:
            codes[step, lane] = (low + BYTE_ZERO) | (high + BYTE_ZERO) << 8
        else:
            codes[step, lane] = (low & 0xFF | (high & 0xFF) << 8) * 0x10001


_put = by_type(_put_floats, _put_bytes)


@jit
def pack_items(items: Rows, frame: Frame, out: Panels, scratch: Array) -> Extent:
    """Pack items from the start of a panel. ``scratch`` is two zero rows of even length."""
    vector, code = scratch[0], scratch[1]
    lanes, whole = out.codes.shape[2], out.codes.itemsize == 2
    longest_code = longest_error = radius = 0.0
    for index in range(len(items.vectors)):
        length = _centred(items, index, frame.centre, 1.0, vector)
        scale = max(length / CODE_LENGTH, LEAST_SCALE)
        if _exceeds(vector, scale * BYTE_MAX):
            for value in vector:
                scale = max(scale, abs(value) / BYTE_MAX)
        out.scales[index] = scale
        code_length, error = _encode(vector, float64(out.scales[index]), whole, code)
        _put(out.codes[index // lanes], index % lanes, code)
        bias = dot(frame.centre, vector) if frame.metric == COSINE else -length * length / 2
        out.biases[index] = 0 if frame.metric == DOT else bias + 4 * FLOAT32_SLIP * abs(bias)
        longest_code, longest_error = max(longest_code, code_length), max(longest_error, error)
        radius = max(radius, length)
    return Extent(longest_code, longest_error, radius)


@jit
def pack_queries(queries: Rows, frame: Frame, items: Extent, out: Tiles, scratch: Array) -> None:
    """Pack queries for items of the given extent. ``scratch`` is two zero rows of even length."""
    vector, code = scratch[0], scratch[1]
    rows, whole = out.codes.shape[2], out.origins.itemsize == 2
    room = INT16_MAX / max(items.code, CODE_LENGTH)
    centre_length = sqrt(dot(frame.centre, frame.centre))
    for index in range(len(queries.vectors)):
        length = _centred(queries, index, frame.centre, float64(frame.metric != DOT), vector)
        scale = max(length / room, LEAST_SCALE)
        for i in range(0, len(vector), 2):  # a pair of products must not saturate
            scale = max(scale, (abs(vector[i]) + abs(vector[i + 1])) / BYTE_MAX)
        while True:
            out.scales[index] = scale
            code_length, error = _encode(vector, float64(out.scales[index]), whole, code)
            if code_length <= room:
                break
            scale *= code_length / room + 2.0**-10
        _put(out.codes[index // rows], index % rows, code)
        total = 0.0
        for value in code:
            total += value
        out.origins[index] = int16(-BYTE_ZERO * int(total)) if whole else 0

        slack = error * (items.code + items.error) + code_length * items.error
        roundings = 8 if whole else 8 + len(vector)
        out.slacks[index] = (
            slack + (slack + code_length * items.code + 1) * roundings * FLOAT32_SLIP
        )
        if frame.metric == EUCLIDEAN:
            offset, size = -length * length / 2, (length + items.radius) ** 2
        else:
            offset = dot(queries.vectors[index], frame.centre) * queries.factors[index]
            size = 1e3 if frame.metric == COSINE else length * (centre_length + items.radius)
        out.offsets[index] = offset + size * (8 + len(vector)) * FLOAT64_SLIP

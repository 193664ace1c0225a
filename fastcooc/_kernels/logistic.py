"""One gradient step of logistic loss, between a few input rows and six target rows.

Rows are named by where they start in their array. The targets and their changes fill twelve
registers, so the loops over them are written out.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from fastcooc._kernels.elementary import EXP_RANGE, small_exp
from fastcooc._kernels.embedding import Model
from fastcooc._kernels.jit import inline
from fastcooc._kernels.simd import (
    FLOATS,
    claim,
    fill,
    fma,
    keep_rolled,
    lane,
    load,
    maximum,
    minimum,
    store,
    totals,
    zeros,
)
from fastcooc._runtime.arrays import Array, aligned_zeros

TARGETS = 6
SCORES = 8  # lanes that hold an input's scores
BATCH = 10  # inputs in one step, an even number; more would sum too many gradients at once
RESCALE = 1e90  # a step multiplies the running product by less than 1e210


class Batch(NamedTuple):
    """Up to `BATCH` rows of ``inputs``. Their changes go to the same places in ``outputs``."""

    inputs: Array
    outputs: Array
    rows: Array
    rate: float
    coming: tuple[int, int, int]  # a row of words and two of contexts, to fetch meanwhile


class Tally(NamedTuple):
    """One thread's scratch."""

    signs: Array  # for each target: 1 to attract, -1 to repel, 0 to take no part
    gradients: Array  # [BATCH, SCORES]
    loss: Array  # float64: a sum, and a product whose logarithm is yet to be added


def new_tally() -> Tally:
    """Make scratch."""
    signs, gradients = (aligned_zeros(shape, np.float32) for shape in [(SCORES,), (BATCH, SCORES)])
    loss = aligned_zeros((2,), np.float64)
    loss[1] = 1
    return Tally(signs, gradients, loss)


@inline
def take_loss(tally: Tally) -> float:
    """Return the loss so far, and start again from none."""
    loss = tally.loss[0] + math.log(tally.loss[1])
    tally.loss[0], tally.loss[1] = 0, 1
    return loss


@inline
def _score(model: Model, t: tuple[Any, ...], inputs: Array, one: int, two: int) -> tuple[Any, Any]:
    """Return the dot products of two rows with the targets. Each load serves both."""
    a0 = a1 = a2 = a3 = a4 = a5 = b0 = b1 = b2 = b3 = b4 = b5 = zeros(inputs, FLOATS)

    def add(place: int, x: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
        part = load(model.contexts, place, FLOATS)
        return fma(part, x, a), fma(part, y, b)

    for at in range(0, model.width, FLOATS):
        keep_rolled()
        x, y = load(inputs, one + at, FLOATS), load(inputs, two + at, FLOATS)
        (a0, b0), (a1, b1) = add(t[0] + at, x, y, a0, b0), add(t[1] + at, x, y, a1, b1)
        (a2, b2), (a3, b3) = add(t[2] + at, x, y, a2, b2), add(t[3] + at, x, y, a3, b3)
        (a4, b4), (a5, b5) = add(t[4] + at, x, y, a4, b4), add(t[5] + at, x, y, a5, b5)
    return totals((a0, a1, a2, a3, a4, a5)), totals((b0, b1, b2, b3, b4, b5))


@inline
def _differentiate(model: Model, targets: tuple[Any, ...], batch: Batch, tally: Tally) -> None:
    """Write the size of each pair's step, and add the loss: ln(1 + e^(-sign x score)) for each."""
    count, signs = len(batch.rows), load(tally.signs, 0, SCORES)
    for j in range(0, count, 2):
        one, two = batch.rows[uintp(j)], batch.rows[uintp(min(j + 1, count - 1))]
        first, second = _score(model, targets, batch.inputs, one, two)
        store(tally.gradients, j * SCORES, first)
        store(tally.gradients, (j + 1) * SCORES, second)
    product = fill(np.float32(1), SCORES)
    for j in range(count):
        keep_rolled()
        margins = load(tally.gradients, j * SCORES, SCORES) * (signs * -1)
        odds = small_exp(minimum(maximum(margins, -EXP_RANGE), EXP_RANGE))
        inverse = fma(odds, signs * signs, 1)
        store(tally.gradients, j * SCORES, odds * (signs * batch.rate) / inverse)
        product = product * inverse
    for i in range(TARGETS):
        tally.loss[1] *= lane(product, i)
    if tally.loss[1] > RESCALE:
        tally.loss[0] = take_loss(tally)


@inline
def _update(model: Model, t: tuple[Any, ...], batch: Batch, gradients: Array) -> None:
    """Move the targets along the inputs, and the outputs along the targets."""
    table = model.contexts

    def part(place: int) -> Any:
        return load(table, place, FLOATS)

    for at in range(0, model.width, FLOATS):
        claim(model.words, batch.coming[0] + at)  # spread out, so that memory works meanwhile
        claim(table, batch.coming[1] + at)
        claim(table, batch.coming[2] + at)
        t0, t1, t2 = part(t[0] + at), part(t[1] + at), part(t[2] + at)
        t3, t4, t5 = part(t[3] + at), part(t[4] + at), part(t[5] + at)
        d0 = d1 = d2 = d3 = d4 = d5 = zeros(table, FLOATS)
        for j in range(len(batch.rows)):
            keep_rolled()
            g, place = gradients[uintp(j)], batch.rows[uintp(j)] + at
            x, y = load(batch.inputs, place, FLOATS), load(batch.outputs, place, FLOATS)
            d0, y = fma(x, g[0], d0), fma(t0, g[0], y)
            d1, y = fma(x, g[1], d1), fma(t1, g[1], y)
            d2, y = fma(x, g[2], d2), fma(t2, g[2], y)
            d3, y = fma(x, g[3], d3), fma(t3, g[3], y)
            d4, y = fma(x, g[4], d4), fma(t4, g[4], y)
            d5, y = fma(x, g[5], d5), fma(t5, g[5], y)
            store(batch.outputs, place, y)
        for i, change in enumerate((d0, d1, d2, d3, d4, d5)):  # read again: a target may repeat
            store(table, t[i] + at, part(t[i] + at) + change)


@inline
def step(model: Model, targets: tuple[Any, ...], batch: Batch, tally: Tally) -> None:
    """Train a batch against `TARGETS` rows of the contexts, with the signs in the tally."""
    _differentiate(model, targets, batch, tally)
    _update(model, targets, batch, tally.gradients)

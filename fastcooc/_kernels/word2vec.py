"""word2vec with negative sampling.

The words of a window share one set of targets, the centre and its negatives. A step is then a
small dense product, and each target is written once. Threads update the model without locks.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, float64, int64, uint32, uintp

from fastcooc._kernels.bits import below, scramble
from fastcooc._kernels.counting import END
from fastcooc._kernels.elementary import EXP_RANGE, small_exp
from fastcooc._kernels.embedding import LINE, Model, fetch_row
from fastcooc._kernels.jit import inline, jit
from fastcooc._kernels.simd import (
    FLOATS,
    claim,
    fill,
    fma,
    lane,
    load,
    maximum,
    minimum,
    store,
    totals,
    zeros,
)
from fastcooc._runtime.arrays import Array, aligned_zeros, round_up

TARGETS = 6  # in one step: they and their gradients fill twelve registers
SCORES = 8  # lanes that hold a word's scores
BATCH = 10  # words in one step; more would sum too many gradients at once
RESCALE = 1e90  # a step multiplies the running product by less than 1e210


class Settings(NamedTuple):
    """``noise`` is rows of an alias table: a threshold, the word below it, and the word above."""

    window: int
    shrink: bool
    negative: int
    cbow: bool
    noise: Array


class Scratch(NamedTuple):
    """One thread's own."""

    targets: Array  # [2, groups x TARGETS]: for this step and for the next
    members: Array  # where each word's row starts
    gradients: Array  # [BATCH, SCORES]
    signs: Array  # 1 for the centre, -1 for a negative, 0 for a lane not in use
    hidden: Array  # CBOW's mean vector, and its change
    loss: Array  # float64: a sum, and a product whose logarithm is yet to be added


def new_scratch(model: Model, negative: int) -> Scratch:
    """Make scratch for a model."""
    return Scratch(
        np.zeros((2, round_up(negative + 1, TARGETS)), int64),
        np.zeros(BATCH, int64),
        aligned_zeros((BATCH, SCORES), float32),
        aligned_zeros((SCORES,), float32),
        aligned_zeros((2, model.words.shape[1]), float32),
        aligned_zeros((2,), float64),
    )


@jit
def build_alias(shares: Array, stack: Array, table: Array) -> None:
    """Fill an alias table (Vose's method) from shares whose mean is 1, using them up."""
    small, large = 0, len(shares)  # two stacks, growing towards each other
    for word in range(len(shares)):
        table[word, 0], table[word, 1], table[word, 2] = 0, word, word
        if shares[word] < 1:
            stack[small], small = word, small + 1
        else:
            stack[large - 1], large = word, large - 1
    while small > 0 and large < len(shares):
        small -= 1
        poor, rich = stack[small], stack[large]
        table[poor, 0], table[poor, 2] = max(shares[poor], 0) * 2.0**32, rich
        shares[rich] -= 1 - shares[poor]
        if shares[rich] < 1:
            stack[small], small, large = rich, small + 1, large + 1


@inline
def _draw(settings: Settings, seed: Any, out: Array) -> None:
    """Draw negatives into ``out[1:]``."""
    for i in range(1, settings.negative + 1):
        bits = scramble(seed, i)
        entry = settings.noise[uintp(below(bits, len(settings.noise)))]
        out[i] = entry[uintp(1 + (uint32(bits) >= entry[0]))]


@inline
def _starts(ids: Array, stride: int) -> tuple[Any, ...]:
    return (
        ids[0] * stride,
        ids[1] * stride,
        ids[2] * stride,
        ids[3] * stride,
        ids[4] * stride,
        ids[5] * stride,
    )


@inline
def _score(model: Model, t: tuple[Any, ...], inputs: Array, count: int, work: Scratch) -> None:
    """Write each word's dot products with the targets that start at ``t``."""
    table = model.contexts
    for j in range(count):
        s0 = s1 = s2 = s3 = s4 = s5 = zeros(table, FLOATS)
        for at in range(0, model.width, FLOATS):
            x = load(inputs, work.members[j] + at, FLOATS)
            s0, s1 = (
                fma(x, load(table, t[0] + at, FLOATS), s0),
                fma(x, load(table, t[1] + at, FLOATS), s1),
            )
            s2, s3 = (
                fma(x, load(table, t[2] + at, FLOATS), s2),
                fma(x, load(table, t[3] + at, FLOATS), s3),
            )
            s4, s5 = (
                fma(x, load(table, t[4] + at, FLOATS), s4),
                fma(x, load(table, t[5] + at, FLOATS), s5),
            )
        store(work.gradients, j * SCORES, totals((s0, s1, s2, s3, s4, s5)))


@inline
def _differentiate(signs: Any, count: int, rate: float, work: Scratch) -> None:
    """Turn the scores into steps, and add the loss: ln(1 + e^(-sign x score)) for each."""
    product, used = fill(float32(1), SCORES), signs * signs
    for j in range(count):
        margins = load(work.gradients, j * SCORES, SCORES) * signs * -1
        odds = small_exp(minimum(maximum(margins, -EXP_RANGE), EXP_RANGE)) * used
        store(work.gradients, j * SCORES, odds / (odds + 1) * signs * rate)
        product = product * (odds + 1)
    running = work.loss[1]
    for i in range(TARGETS):
        running *= lane(product, i)
    if running > RESCALE:
        work.loss[0], running = work.loss[0] + math.log(running), 1.0
    work.loss[1] = running


@inline
def _update(
    model: Model,
    t: tuple[Any, ...],
    ahead: tuple[Any, ...],
    inputs: Array,
    outputs: Array,
    count: int,
    work: Scratch,
) -> None:
    """Move the targets towards the inputs, and add the inputs' own steps to ``outputs``."""
    table = model.contexts
    for at in range(0, model.width, FLOATS):
        t0, t1, t2 = (
            load(table, t[0] + at, FLOATS),
            load(table, t[1] + at, FLOATS),
            load(table, t[2] + at, FLOATS),
        )
        t3, t4, t5 = (
            load(table, t[3] + at, FLOATS),
            load(table, t[4] + at, FLOATS),
            load(table, t[5] + at, FLOATS),
        )
        if at % LINE == 0:  # spread through the step, so that memory works meanwhile
            for row in ahead:
                claim(table, row + at)
        d0 = d1 = d2 = d3 = d4 = d5 = zeros(table, FLOATS)
        for j in range(count):
            g, place = work.gradients[j], work.members[j] + at
            x, y = load(inputs, place, FLOATS), load(outputs, place, FLOATS)
            d0, y = fma(x, g[0], d0), fma(t0, g[0], y)
            d1, y = fma(x, g[1], d1), fma(t1, g[1], y)
            d2, y = fma(x, g[2], d2), fma(t2, g[2], y)
            d3, y = fma(x, g[3], d3), fma(t3, g[3], y)
            d4, y = fma(x, g[4], d4), fma(t4, g[4], y)
            d5, y = fma(x, g[5], d5), fma(t5, g[5], y)
            store(outputs, place, y)
        for i, change in enumerate((d0, d1, d2, d3, d4, d5)):  # read again: a target may repeat
            store(table, t[i] + at, load(table, t[i] + at, FLOATS) + change)


@inline
def _step(
    model: Model,
    both: tuple[Array, Array],
    used: int,
    inputs: Array,
    outputs: Array,
    count: int,
    rate: float,
    work: Scratch,
) -> None:
    """Train the first ``count`` members against the first ``used`` targets; fetch the next."""
    stride, (targets, coming) = model.contexts.shape[1], both
    for first in range(0, used, TARGETS):
        group = targets[first:]
        for i in range(TARGETS):  # a negative that is the centre itself takes no part
            work.signs[i] = (
                1 if first + i == 0 else -1 * ((first + i < used) & (group[i] != targets[0]))
            )
        t = _starts(group, stride)
        _score(model, t, inputs, count, work)
        _differentiate(load(work.signs, 0, SCORES), count, rate, work)
        _update(model, t, _starts(coming[first:], stride), inputs, outputs, count, work)


@inline
def _average(model: Model, window: Array, centre: int, hidden: Array) -> None:
    """Write the mean vector of a window, less its centre, and zero the row of its change."""
    words, stride, share = model.words, model.words.shape[1], 1 / (len(window) - 1)
    for at in range(0, model.width, LINE):
        sums = zeros(words, LINE)
        for j in range(len(window) - 1):
            sums = sums + load(words, window[uintp(j + (j >= centre))] * stride + at, LINE)
        store(hidden, at, sums * share)
        store(hidden, stride + at, zeros(words, LINE))


@inline
def _add_to_each(model: Model, window: Array, centre: int, change: Array) -> None:
    for j in range(len(window) - 1):
        row = model.words[window[uintp(j + (j >= centre))]]
        for at in range(0, model.width, LINE):
            store(row, at, load(row, at, LINE) + load(change, at, LINE))


@jit
def train(
    model: Model,
    settings: Settings,
    stream: Array,
    own: tuple[int, int],
    rates: tuple[float, float],
    seed: int,
    work: Scratch,
) -> tuple[float, int]:
    """Train on each centre in a span of a stream, at a rate that moves from one value to the other.

    Returns the loss, and the number of predictions that it is summed over.
    """
    work.loss[0], work.loss[1] = 0.0, 1.0
    stride, used = model.words.shape[1], settings.negative + 1
    predictions = steps = 0
    _draw(settings, scramble(seed, -1), work.targets[0])
    for place in range(own[0], own[1]):
        centre = stream[uintp(place)]
        if centre == END:
            continue
        coming = stream[min(place + settings.window + 1, len(stream) - 1)]
        fetch_row(model.words, coming if coming != END else centre)
        rate = rates[0] + (rates[1] - rates[0]) * (place - own[0]) / (own[1] - own[0])
        reach = (
            below(scramble(seed, -2 - place), settings.window) + 1
            if settings.shrink
            else settings.window
        )
        left = right = place
        while place - left < reach and stream[uintp(left - 1)] != END:
            left -= 1
        while right - place < reach and stream[uintp(right + 1)] != END:
            right += 1

        done = 0
        while done < right - left:
            targets = work.targets[steps & 1]
            targets[0], steps = centre, steps + 1
            _draw(settings, scramble(seed, steps), work.targets[steps & 1])
            work.targets[steps & 1, 0] = stream[uintp(place + 1)] if stream[place + 1] != END else 0
            both = targets, work.targets[steps & 1]
            if settings.cbow:
                _average(model, stream[left : right + 1], place - left, work.hidden)
                work.members[0] = 0
                _step(model, both, used, work.hidden[0], work.hidden[1], 1, rate, work)
                _add_to_each(model, stream[left : right + 1], place - left, work.hidden[1])
                done, predictions = right - left, predictions + 1
            else:
                count = min(right - left - done, BATCH)
                for j in range(count):
                    other = left + done + j
                    work.members[j] = int64(stream[uintp(other + (other >= place))]) * stride
                _step(model, both, used, model.words, model.words, count, rate, work)
                done, predictions = done + count, predictions + count
    return work.loss[0] + math.log(work.loss[1]), predictions

"""Chooses which words enter a vocabulary, and their order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fastcooc._runtime import checks
from fastcooc._runtime.arrays import Array
from fastcooc._runtime.pool import Pool
from fastcooc.text.draft import Draft
from fastcooc.text.frequency import document_counts
from fastcooc.text.tokenizer import Tokenizer


@dataclass
class Pruning:
    """The limits on a vocabulary. See `Corpus` for their meanings."""

    stop_words: Iterable[str] | None = None
    min_count: int = 1
    min_df: float | None = None
    max_df: float | None = None
    max_size: int | None = None

    def __post_init__(self) -> None:
        checks.integer("min_count", self.min_count, 0)
        if self.max_size is not None:
            checks.integer("max_size", self.max_size)
        for name, limit in (("min_df", self.min_df), ("max_df", self.max_df)):
            if isinstance(limit, float | np.floating):
                checks.number(f"{name}, as a share of the documents,", limit, 0, 1)
            elif limit is not None:
                checks.integer(name, limit, 0)
        if self.stop_words is not None:
            self.stop_words = list(checks.many("stop_words", self.stop_words, "words"))
            if not all(isinstance(word, str) for word in self.stop_words):
                raise TypeError(f"stop_words must be strings, got {checks.show(self.stop_words)}")

    def choose(self, draft: Draft, tokenizer: Tokenizer, pool: Pool) -> Array:
        """Return the draft's numbers of the words to keep: by falling count, then by spelling."""
        words, counts = draft.words, draft.counts
        keep = counts >= max(self.min_count, 1)
        if self.stop_words:
            stop = set(map(tokenizer.fold, self.stop_words))
            keep &= ~np.fromiter(map(stop.__contains__, words), bool, len(words))
        if self.min_df is not None or self.max_df is not None:
            ids = draft.ids(np.arange(len(words)), pool)
            df = document_counts(ids, draft.offsets, len(words), pool)
            share = df / max(len(draft.offsets) - 1, 1)
            for limit, passes in ((self.min_df, np.greater_equal), (self.max_df, np.less_equal)):
                if limit is not None:
                    keep &= passes(share if isinstance(limit, float | np.floating) else df, limit)
        spelled = np.array(sorted(np.flatnonzero(keep).tolist(), key=words.__getitem__), np.int64)
        return spelled[np.argsort(-counts[spelled], kind="stable")][: self.max_size]

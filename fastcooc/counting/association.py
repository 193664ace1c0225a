"""How much more often words meet than chance would have them."""

from __future__ import annotations

from scipy import sparse

from fastcooc._kernels.csr import Block
from fastcooc._kernels.weighting import positive_pmi
from fastcooc._runtime import checks
from fastcooc._runtime.pool import Pool
from fastcooc._runtime.progress import Progress
from fastcooc._sparse.csr import Matrix, as_csr
from fastcooc.counting.cells import margins, reweigh


def ppmi(
    counts: Matrix,
    smoothing: float = 1.0,
    shift: float = 1.0,
    *,
    threads: int | None = None,
    progress: Progress = None,
) -> sparse.csr_array:
    """Return the positive pointwise mutual information of a count matrix, in float64.

    A cell is ``max(ln(n_wc * sum(n_c ** a) / (n_w * n_c ** a)) - ln(shift), 0)``, where n_w and n_c
    are the sums of its row and column.

    Parameters
    ----------
    smoothing
        The power a, from 0 to 1. Below 1 it tempers the weight of rare contexts.
    shift
        Drops the cells whose words meet less than this many times as often as by chance.

    Examples
    --------
    >>> ppmi([[0, 1], [1, 0]]).toarray().round(4).tolist()
    [[0.0, 0.6931], [0.6931, 0.0]]
    """
    smoothing = checks.number("smoothing", smoothing, 0, 1)
    shift = checks.number("shift", shift, 1e-20, 1e20)
    with Pool(threads, progress) as pool:
        matrix = as_csr("counts", counts, pool)
        row_sums, column_sums = margins(matrix, pool)
        row_sums *= shift
        column_sums[column_sums > 0] **= smoothing
        total = float(column_sums.sum())

        def weigh(rows: slice, out: Block) -> int:
            return positive_pmi(matrix.rows(rows), total, row_sums[rows], column_sums, out)

        return reweigh(matrix, weigh, pool)

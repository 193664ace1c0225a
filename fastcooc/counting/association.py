"""How much more often words meet than chance would have them."""

from __future__ import annotations

from scipy import sparse

from fastcooc._kernels import association as kernels
from fastcooc._kernels.association import Margins
from fastcooc._kernels.csr import Block, Csr
from fastcooc._runtime import checks
from fastcooc._runtime.files import Path
from fastcooc._runtime.pool import Pool
from fastcooc._runtime.progress import Progress
from fastcooc._runtime.space import Memory, Space, workspace
from fastcooc._sparse.csr import Matrix, as_csr
from fastcooc.counting.cells import margins, reweigh

MEASURES = {
    "pmi": kernels.PMI,
    "npmi": kernels.NPMI,
    "loglikelihood": kernels.LOG_LIKELIHOOD,
    "logdice": kernels.LOG_DICE,
}


def ppmi(
    counts: Matrix,
    smoothing: float = 1.0,
    shift: float = 1.0,
    *,
    memory: Memory = None,
    out: Path | None = None,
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
    with workspace(memory, out, "matrix") as space, Pool(threads, progress) as pool:
        matrix = as_csr("counts", counts, pool)
        row_sums, column_sums = margins(matrix, pool)
        row_sums *= shift
        column_sums[column_sums > 0] **= smoothing
        sums = Margins(row_sums, column_sums, float(column_sums.sum()))

        def weigh(rows: slice, block: Block) -> int:
            return kernels.positive_pmi(matrix.rows(rows), sums.of_rows(rows), block)

        return reweigh(matrix, weigh, space, pool)


def association(
    counts: Matrix,
    measure: str = "pmi",
    *,
    memory: Memory = None,
    out: Path | None = None,
    threads: int | None = None,
    progress: Progress = None,
) -> sparse.csr_array:
    """Score each pair that met. The margins are the matrix's own sums.

    Parameters
    ----------
    measure
        ``"pmi"``; ``"npmi"``, which is PMI over -ln p(w, c); ``"loglikelihood"``, which is G²,
        negative for words that repel; or ``"logdice"``, 14 + log2(2 n_wc / (n_w + n_c)).

    Examples
    --------
    >>> association([[0, 1], [1, 0]], "logdice").toarray().tolist()
    [[0.0, 14.0], [14.0, 0.0]]
    """
    checks.choice("measure", measure, MEASURES)
    with workspace(memory, out, "matrix") as space, Pool(threads, progress) as pool:
        matrix = as_csr("counts", counts, pool)
        row_sums, column_sums = margins(matrix, pool)
        sums = Margins(row_sums, column_sums, float(column_sums.sum()))
        return score_pairs(matrix, sums, measure, space, pool)


def score_pairs(
    counts: Csr, sums: Margins, measure: str, space: Space, pool: Pool, *, keep_zeros: bool = False
) -> sparse.csr_array:
    """Score each pair that met, by the given margins."""

    def weigh(rows: slice, block: Block) -> int:
        part = counts.rows(rows), sums.of_rows(rows)
        return kernels.associate(*part, MEASURES[measure], keep_zeros, block)

    return reweigh(counts, weigh, space, pool)

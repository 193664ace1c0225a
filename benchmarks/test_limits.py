"""What the machine can do at best, to set the kernels against."""

import numpy as np
from threadpoolctl import threadpool_limits

from fastcooc._runtime.pool import Pool, spans
from fastcooc.bench import best_time


def test_memory_and_arithmetic(threads, note):
    source, square = np.ones(2**26), np.ones((4000, 4000), np.float32)
    pieces = spans(len(source), 2**22)

    def fresh():
        out = np.empty_like(source)
        pool.map(lambda span: out[span].fill(1), pieces)

    with Pool(threads) as pool, threadpool_limits(threads):
        reading, _ = best_time(lambda: pool.map(lambda span: source[span].max(), pieces), 5)
        writing, product = best_time(fresh, 5)[0], best_time(lambda: square @ square, 3)[0]
    note(
        f"reading {source.nbytes / reading / 1e9:.1f} GB/s, writing fresh memory "
        f"{source.nbytes / writing / 1e9:.1f} GB/s, "
        f"BLAS float32 {2 * 4000**3 / product / 1e9:.0f} GFLOP/s"
    )

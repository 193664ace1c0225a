"""Fast, exact co-occurrence counts, TF-IDF matrices and word vectors.

Names are imported on first use, so ``import fastcooc`` loads neither numba nor SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    pass

_MODULES = {
    "counting.association": ["association", "ppmi"],
    "counting.collocates": ["collocates"],
    "counting.cooccurrence": ["cooccurrence"],
    "counting.documents": ["document_frequency", "term_counts"],
    "counting.tfidf": ["bm25", "bm25_statistics", "inverse_document_frequency", "tfidf"],
    "counting.top": ["top_terms"],
    "linalg.pairwise": ["cosine_similarity", "euclidean_distance"],
    "linalg.search": ["Index", "nearest", "similar_pairs"],
    "linalg.svd": ["truncated_svd"],
    "models.svd": ["train_svd"],
    "store": ["load", "save"],
    "text.corpus": ["Corpus"],
    "text.vocabulary": ["UnknownWordError", "Vocabulary"],
    "vectors.evaluation": ["evaluate_analogies", "evaluate_similarity"],
    "vectors.word_vectors": ["WordVectors"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastcooc' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"fastcooc.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

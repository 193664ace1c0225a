"""Drop-in replacements for scikit-learn's text vectorizers. Change the import, and nothing else."""

from fastcooc.sklearn.vectorizers import CountVectorizer, TfidfVectorizer

__all__ = ["CountVectorizer", "TfidfVectorizer"]

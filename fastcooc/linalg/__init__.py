"""Similarity, exact search and the truncated SVD."""

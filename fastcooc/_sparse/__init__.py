"""Sparse plumbing shared by counting and linear algebra."""

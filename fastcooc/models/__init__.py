"""Trainers: a corpus goes in, a model comes out."""

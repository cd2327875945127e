"""Modules: a mixture of shapes over a background of noise."""

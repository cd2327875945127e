"""Agglomerative trees."""

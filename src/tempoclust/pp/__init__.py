"""Preprocessing."""

from ._setup import setup

__all__ = ["setup"]

"""Consensus clustering, with a calibrated choice of k."""

"""The parts of the ``tempoclust`` command that need the analysis stack."""

"""From an AnnData to its measurements, and from those to a time course."""

"""Arrays in, distances out."""

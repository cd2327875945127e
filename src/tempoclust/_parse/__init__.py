"""Text in, meaning out: times, the roles of names, gene sets."""

"""What public functions share: checks of arguments, docstrings, and the runner."""

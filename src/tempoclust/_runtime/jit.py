"""How our kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any]) -> Any:
    """Compile what Python calls. No `fastmath`: it breaks NaN tests, and ties sums to the CPU."""
    try:
        return njit(function, nogil=True, cache=True, error_model="numpy")
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return njit(function, nogil=True, error_model="numpy")


#: For parts of kernels. LLVM inlines them, so that constant arguments fold away.
inlined = njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

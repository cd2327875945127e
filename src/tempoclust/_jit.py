"""How our kernels are compiled."""

from numba import njit

#: For what Python calls. No `fastmath`: it breaks NaN tests and lets sums depend on the CPU.
kernel = njit(nogil=True, cache=True, error_model="numpy")

#: For parts of kernels. LLVM inlines them, so that constant arguments fold away.
inlined = njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

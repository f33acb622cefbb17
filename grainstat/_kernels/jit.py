"""How kernels are compiled: serial, without the GIL, on first use, cached where possible.

numba's cache notices edits to a kernel's own file only, so kernels never call across files.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    compiled = partial(
        numba.njit, nogil=True, no_cfunc_wrapper=True, error_model="numpy", **options
    )
    try:
        return compiled(cache=True)(function)
    except RuntimeError:  # no writable cache folder, as in a read-only container
        return compiled(cache=False)(function)


kernel = _compile
# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
vector_kernel = partial(_compile, fastmath={"reassoc", "contract", "nsz", "arcp"})
# For functions that only kernels call. Without a Python entry point they compile much faster.
helper = partial(vector_kernel, no_cpython_wrapper=True, _nrt=True)
# Helpers that allocate nothing can also skip reference counting.
light_helper = partial(helper, _nrt=False)

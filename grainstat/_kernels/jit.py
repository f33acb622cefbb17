"""How kernels are compiled: serial, without the GIL, on first use, cached where possible.

numba's cache notices edits to a kernel's own file only, so kernels never call across files.
"""

import pkgutil
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

_DECLARING = threading.Lock()


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    import numba

    compiled = partial(
        numba.njit, nogil=True, no_cfunc_wrapper=True, error_model="numpy", **options
    )
    try:
        return compiled(cache=True)(function)
    except RuntimeError:  # no writable cache folder, as in a read-only container
        return compiled(cache=False)(function)


class _Deferred:
    """A kernel until one of its file is called. Importing numba costs a process 50 MB."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.function, self.options = function, options
        self.compiled: Callable[..., Any] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with _DECLARING:
            if self.compiled is None:
                self._declare_file()
        assert self.compiled is not None
        return self.compiled(*args, **kwargs)

    def _declare_file(self) -> None:
        """numba looks up what a kernel calls among its globals, and must find its own there."""
        names = self.function.__globals__
        for name, found in list(names.items()):
            if isinstance(found, _Deferred):
                names[name] = found.compiled = _compile(found.function, **found.options)
        self.compiled = self.compiled or _compile(self.function, **self.options)

    def __reduce__(self) -> tuple[Callable[[str], object], tuple[str]]:
        return pkgutil.resolve_name, (f"{self.function.__module__}:{self.function.__name__}",)


kernel = _Deferred
# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
vector_kernel = partial(kernel, fastmath={"reassoc", "contract", "nsz", "arcp"})
# For functions that only kernels call. Without a Python entry point they compile much faster.
helper = partial(vector_kernel, no_cpython_wrapper=True, _nrt=True)
# Helpers that allocate nothing can also skip reference counting.
light_helper = partial(helper, _nrt=False)

"""How kernels are compiled: serial, without the GIL, on first use, cached where possible."""

import hashlib
import pkgutil
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import locket

_DECLARING = threading.Lock()
_OPTIONS = {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
# Seconds to wait for another process's compilation, which may have been suspended.
_LONGEST_WAIT = 300


def _named_for_its_sources(function: Callable[..., Any]) -> FunctionType:
    """A copy whose name, and so its cache file, changes with any file that it may call into.

    numba itself notices edits to a kernel's own file only.
    """
    digest, own = hashlib.sha256(), Path(function.__code__.co_filename)
    is_shared_folder = own.parent == Path(__file__).parent
    for path in [Path(__file__), *([] if is_shared_folder else sorted(own.parent.glob("*.py")))]:
        digest.update(path.read_bytes())
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    copy.__qualname__ = f"{function.__qualname__}_{digest.hexdigest()[:12]}"
    return copy


def _declare(function: Callable[..., Any], **options: Any) -> Any:
    import numba

    declared = partial(numba.njit, _named_for_its_sources(function), **_OPTIONS, **options)
    try:
        return declared(cache=True)
    except RuntimeError:  # no writable cache folder, as in a read-only container
        return declared(cache=False)


def _compile_in_turn(dispatcher: Any, arguments: tuple[object, ...]) -> None:
    """Of the processes that start together one compiles, and the others then read its cache."""
    import numba

    with ExitStack() as stack:
        if folder := dispatcher.stats.cache_path:
            path = Path(folder, f"{dispatcher.py_func.__name__}.lock")
            with suppress(OSError, locket.LockError):  # without the lock, each compiles
                stack.enter_context(locket.lock_file(str(path), timeout=_LONGEST_WAIT))
        dispatcher.compile(tuple(numba.typeof(argument) for argument in arguments))


class _Deferred:
    """A kernel until one of its file is called. Importing numba costs a process 50 MB."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.function, self.options = function, options
        self.dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        with _DECLARING:
            if self.dispatcher is None:
                self._declare_file()
        if not self.dispatcher.signatures:
            _compile_in_turn(self.dispatcher, arguments)
        return self.dispatcher(*arguments)

    def _declare_file(self) -> None:
        """numba looks up what a kernel calls among its globals, and must find its own there."""
        names = self.function.__globals__
        kernels = {name: found for name, found in names.items() if isinstance(found, _Deferred)}
        called = {name for found in kernels.values() for name in found.function.__code__.co_names}
        for name, found in kernels.items():
            found.dispatcher = found.dispatcher or _declare(found.function, **found.options)
            if name in called:
                names[name] = found.dispatcher
        self.dispatcher = self.dispatcher or _declare(self.function, **self.options)

    def __reduce__(self) -> tuple[Callable[[str], object], tuple[str]]:
        return pkgutil.resolve_name, (f"{self.function.__module__}:{self.function.__name__}",)


kernel = _Deferred
# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
vector_kernel = partial(kernel, fastmath={"reassoc", "contract", "nsz", "arcp"})
# Without reference counting, for kernels that allocate nothing.
light_kernel = partial(kernel, _nrt=False)


def helper(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """A function that only kernels call, and that allocates nothing.

    This imports numba, so a file of helpers is itself imported on first use.
    """
    from numba.extending import overload

    # Unlike njit, this does not compile again for each constant that an argument is given.
    options = {"no_cpython_wrapper": True, "_nrt": False, **_OPTIONS, **options}
    overload(function, jit_options=options, strict=False)(lambda *_: function)
    return function


inlined_helper = partial(helper, forceinline=True)

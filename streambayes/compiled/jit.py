"""The ways to compile a function. Each compiles at its first use, never at import."""

import functools
import gc
import hashlib
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import intrinsic

from streambayes.compiled import lowering  # noqa: F401
from streambayes.compiled.linking import EntryCompiler, KernelCompiler, ignore_constants

instruction: Any = intrinsic
"""For a function that writes LLVM code. Compiled callers leave out its first argument."""
_njit: Any = numba.njit
_PACKAGE = __name__.partition(".")[0]


def kernel[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """For a function that only compiled code calls. It counts no references, so it cannot allocate."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": KernelCompiler}
    return ignore_constants(_njit(function, error_model="numpy", _nrt=False, **options))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """For a kernel whose code goes into each caller."""
    return kernel(function, forceinline=True)


class SoleEntry:
    """A function that Python calls, compiled for one signature. It cannot allocate, and keeps the GIL by default."""

    def __init__(self, function: Callable[..., Any], signature: tuple[Any, ...]) -> None:
        self._dispatcher = _cached(function)
        self._signature = signature

    @functools.cached_property
    def unchecked(self) -> Callable[..., Any]:
        """The machine code itself, for callers whose arrays are sure to have the right type and layout."""
        thresholds = gc.get_threshold()
        gc.set_threshold(0)  # Collecting the compiler's garbage as it goes would take a tenth of the time.
        try:
            code = self._dispatcher.compile(self._signature)
        finally:
            gc.set_threshold(*thresholds)
        self._dispatcher.disable_compile()
        return code

    @functools.cached_property
    def address(self) -> int:
        """Of the machine code, for `pointers.caller`."""
        [compiled] = self.checked.overloads.values()  # type: ignore[attr-defined]
        return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)

    @functools.cached_property
    def checked(self) -> Callable[..., Any]:
        """Raises TypeError for arguments of another type."""
        _ = self.unchecked
        return self._dispatcher


@instruction
def release_gil(typing: Any) -> Any:
    """Returns the token that `hold_gil` takes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(context.get_python_api(builder).save_thread(), context.get_value_type(numba.intp))

    return numba.intp(), emit


@instruction
def hold_gil(typing: Any, token: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        api = context.get_python_api(builder)
        api.restore_thread(builder.inttoptr(args[0], api.voidptr))

    return numba.none(numba.intp), emit


def _cached(function: Callable[..., Any]) -> Any:
    compiled = _njit(function, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, pipeline_class=EntryCompiler)
    with suppress(RuntimeError):  # Numba found no writable folder.
        compiled._cache = _Cache(function)
    return compiled


class _Cache(FunctionCache):
    """Numba's cache watches only the function's own file. This one also watches the files that it draws on."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        stamp, found = _stamp(self._py_func.__module__), None
        self._cache_file = IndexDataCacheFile(self._cache_path, self._impl.filename_base, stamp)
        # The base class first sets up the whole compiler, which takes 0.3 s and which loading does not need.
        with self._guard_against_spurious_io_errors():
            found = self._load_overload(sig, target_context)
        if found is None:
            _announce()
        return found


@functools.cache
def _announce() -> None:
    logging.getLogger("streambayes.compiling").warning("Compiling for this machine. It takes about 15 seconds, once.")


def _stamp(module: str) -> str:
    """A hash of a module's source and constants, and of each of our modules that it takes compiled code from."""
    digest = hashlib.sha256()
    reached = [module, *(f"{__package__}.{name}" for name in ("linking", "lowering", "ranges", "spans"))]
    for name in reached:
        digest.update(Path(str(sys.modules[name].__file__)).read_bytes())
        for value in vars(sys.modules[name]).values():
            if isinstance(value, int | float):
                digest.update(repr(value).encode())
            elif any(hasattr(value, mark) for mark in ("py_func", "_defn", "numba_type")):
                for source in (value, *getattr(value, "callees", ())):
                    home = getattr(source, "__module__", "")
                    if home.startswith(_PACKAGE) and home not in reached:
                        reached.append(home)
    return digest.hexdigest()

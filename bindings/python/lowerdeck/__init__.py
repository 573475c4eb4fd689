"""A compiler from LLVM IR to NVIDIA PTX, with no LLVM inside."""

import importlib.util
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from . import _native
from ._native import __version__

__all__ = ["CompileError", "Rules", "__version__", "assemble", "compile", "use_in_numba", "use_in_triton"]


class CompileError(ValueError):
    """Why something can't be compiled. It prints as the command's errors do.

    `file` is None if the options are at fault. `line` and `column` count from 1, and are None for bitcode too.
    """

    def __init__(self, shown: str, message: str, file: str | None, line: int | None, column: int | None) -> None:
        # Pickle rebuilds an exception from all of these, as when it leaves a pool of processes.
        super().__init__(shown, message, file, line, column)
        self.message, self.file, self.line, self.column = message, file, line, column

    def __str__(self) -> str:
        return str(self.args[0])


class Rules:
    """Rules that take the place of the built-in ones, as `--rules` does. They are checked once, when they are made.

    Args:
        path: A file of rules, or a folder. A folder stands for its `nvptx.rules`, or else for all its `.rules` files.

    Raises:
        CompileError: It prints every fault, and has the place of the first.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        path = Path(path)
        folder, names = path.parent, [path.name]
        if path.is_dir():
            found = sorted(it.name for it in path.iterdir() if it.suffix.lower() == ".rules" and it.name[0] != ".")
            folder, names = path, ["nvptx.rules"] if "nvptx.rules" in found or not found else found
        self._loaded = _native.Rules(folder, names)

    @property
    def gpus(self) -> list[str]:
        """The names of the GPUs that these rules know, oldest first."""
        return self._loaded.gpus()


def compile(
    ir: str | bytes | os.PathLike[str],
    *more: str | bytes | os.PathLike[str],
    arch: str,
    link: Iterable[str | bytes | os.PathLike[str]] = (),
    ptx_version: tuple[int, int] | None = None,
    least_ptx_version: tuple[int, int] | None = None,
    opt_level: int = 2,
    short_pointers: bool = False,
    fuse_multiply_add: bool = False,
    flush_denormals: bool = False,
    division: Literal["exact", "full-range", "approximate"] = "exact",
    approximate_sqrt: bool = False,
    line_info: bool = True,
    debug: bool = False,
    reflect: Mapping[str, int] | None = None,
    threads: int | None = None,
    rules: Rules | str | os.PathLike[str] | None = None,
) -> str:
    """Links modules of LLVM IR and compiles them to PTX. Other threads run meanwhile.

    Args:
        ir, more: Each is text, bytes of text or bitcode, or a `Path`.
        arch: The GPU, such as "sm_80" or "sm_90a".
        link: Libraries such as libdevice, of which only what is used is compiled. Each is a path, or bytes.
        ptx_version: Such as (8, 3). The default is the lowest that covers the GPU and all of the output.
        least_ptx_version: With no `ptx_version`, the version is at least this one.
        opt_level: 0 runs no optional pass; 1 is for IR that is already optimised; 2 optimises, and 3
            also removes copies.
        short_pointers: Make pointers to shared, constant and local memory 32 bits wide.
        fuse_multiply_add: Fuse products and sums even where the IR doesn't say `contract`.
        flush_denormals: Flush `float` denormals to zero, in functions that state no mode of their own.
        division: The precision of `float` division.
        approximate_sqrt: Use the hardware's approximate `float` square root.
        line_info: Turn debug locations into line information.
        debug: If the IR has full debug metadata, take level 0, which describes its variables in DWARF.
        reflect: Answers for `__nvvm_reflect`.
        threads: The most threads to use. The default is one for each core.
        rules: Your own rules. A path is read and checked on each call, so make `Rules` of it for several.

    Raises:
        CompileError: For the first fault in the input, or the first thing in it that the GPU can't do.
        OSError: If a file can't be read.
    """
    if isinstance(link, str | bytes | os.PathLike):
        raise TypeError("link takes a list of libraries, as in link=[path]")
    modules = [_source(f"<module {n}>", module) for n, module in enumerate([ir, *more], 1)]
    libraries = [_source(f"<library {n}>", Path(it) if isinstance(it, str) else it) for n, it in enumerate(link, 1)]
    if isinstance(rules, str | os.PathLike):
        rules = Rules(rules)
    keywords: dict[str, object] = {
        "arch": arch,
        "ptx_version": ptx_version,
        "least_ptx_version": least_ptx_version,
        "opt_level": opt_level,
        "short_pointers": short_pointers,
        "fuse_multiply_add": fuse_multiply_add,
        "flush_denormals": flush_denormals,
        "division": division,
        "approximate_sqrt": approximate_sqrt,
        "line_info": line_info,
        "debug": debug,
        "reflect": list((reflect or {}).items()),
        "threads": threads,
        "rules": rules._loaded if rules else None,
    }
    return _native.compile(modules, libraries, keywords)


def _source(name: str, source: str | bytes | os.PathLike[str]) -> tuple[str, bytes]:
    if isinstance(source, os.PathLike):
        return os.fspath(source), Path(source).read_bytes()
    return name, source.encode() if isinstance(source, str) else source


def assemble(ptx: str, *, ptxas: str | os.PathLike[str] | None = None, flags: Iterable[str] = ()) -> bytes:
    """Makes a cubin of PTX with NVIDIA's ptxas, for the GPU that the PTX names and with its debug information.

    Args:
        ptxas: The program. By default it is sought on `PATH`, in `CUDA_HOME`, and in NVIDIA's wheels.
        flags: More flags for it, such as "-c".

    Raises:
        CompileError: With what ptxas says.
        FileNotFoundError: If there is no ptxas. The message says how to get one.
    """
    from . import _ptxas  # Its imports would slow down the start of every other user.

    if isinstance(flags, str):
        raise TypeError("flags takes a list, as in flags=['-c']")
    return _ptxas.run(ptx, ptxas, flags)


def use_in_numba() -> None:
    """From now on, numba-cuda in this process makes its PTX with lowerdeck instead of with libNVVM.

    Raises:
        ImportError: If numba-cuda is missing, or of a version that is not supported.
    """
    _require("numba_cuda", "numba-cuda", "0.30")
    from . import _numba

    _numba.install()


def use_in_triton(*, optimize: bool = True) -> None:
    """From now on, Triton in this process links libdevice, optimises and makes its PTX with lowerdeck instead of LLVM.

    Args:
        optimize: If false, LLVM still links and optimises.

    Raises:
        ImportError: If Triton is missing, or of a version that is not supported.
    """
    _require("triton", "triton", "3.9")
    from . import _triton

    _triton.install(optimize)


def _require(module: str, package: str, release: str) -> None:
    """The clients' internals change from one release to the next, so only one that was tried is taken."""
    remedy = f"pip install '{package}=={release}.*'"
    if importlib.util.find_spec(module) is None:
        raise ImportError(f"{package} is not installed; `{remedy}` installs it", name=module)
    found = importlib.import_module(module).__version__
    if found.split(".")[:2] != release.split("."):
        raise ImportError(f"lowerdeck {__version__} supports {package} {release}, and this is {found}; try `{remedy}`")

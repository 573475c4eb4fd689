"""Stands in for libNVVM in numba-cuda."""

from collections.abc import Callable
from typing import Any

from numba.cuda import codegen
from numba.cuda.cudadrv import nvvm

from . import CompileError, __version__, compile

# Those of the libNVVM in CUDA 12.9. Numba writes the IR's into each module.
API_VERSION = (2, 0)
IR_VERSION = (2, 0, 3, 2)
# Numba's inline assembly counts on more than the GPU's lowest version.
LEAST_PTX = (8, 0)


def install() -> None:
    if nvvm.compile_ir is compile_ir:
        return
    nvvm.compile_ir = compile_ir
    # With these answered, libNVVM is not even loaded.
    nvvm.NVVM.get_version = lambda _: API_VERSION
    nvvm.NVVM.get_ir_version = lambda _: IR_VERSION
    # Numba asks for LTO IR wherever nvJitLink is installed, even of a kernel that says `lto=False`.
    codegen.CUDACodeLibrary._lto = property(lambda _: False, lambda _, __: None)
    # This is part of each kernel's key in the disk cache.
    codegen.JITCUDACodegen.magic_tuple = with_our_version(codegen.JITCUDACodegen.magic_tuple)


def with_our_version(magic_tuple: Callable[[Any], tuple[object, ...]]) -> Callable[[Any], tuple[object, ...]]:
    return lambda generator: (*magic_tuple(generator), f"lowerdeck-{__version__}")


def compile_ir(llvmir: str | list[str], *, arch: str = "compute_52", **options: Any) -> bytes:
    """The options are libNVVM's, as keywords. One that takes no value is given `None`."""
    if options.pop("fastmath", False):
        options |= {"ftz": True, "fma": True, "prec_div": False, "prec_sqrt": False}
    for name in options.keys() - {"opt", "g", "ftz", "fma", "prec_div", "prec_sqrt"}:
        cause = f"lowerdeck does not support libNVVM's option `-{name}`"
        if name == "gen-lto":
            cause = "lowerdeck writes only PTX, as LTO IR is NVIDIA's own format; ask for output='ptx'"
        raise CompileError(cause, cause, None, None, None)
    modules = [llvmir] if isinstance(llvmir, str) else llvmir
    ptx = compile(
        *map(nvvm.llvm_replace, modules),
        arch=arch.replace("compute_", "sm_"),
        link=[nvvm.LibDevice().get()],
        least_ptx_version=LEAST_PTX,
        opt_level=options.get("opt", 3),
        debug="g" in options,
        flush_denormals=bool(options.get("ftz", False)),
        fuse_multiply_add=bool(options.get("fma", True)),
        division="exact" if options.get("prec_div", True) else "full-range",
        reflect={"__CUDA_PREC_SQRT": int(options.get("prec_sqrt", True))},
    )
    return ptx.encode()

"""Stands in for LLVM in Triton's NVIDIA back end: for its linker, its optimiser and its code generator."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any

from triton import knobs
from triton.backends.nvidia import compiler as nvidia

from . import __version__, compile

NEWEST_PTX = 95


@dataclass
class Hook:
    """Triton calls its hook with the stages, to edit; or with nothing, for a key and a hash to cache kernels under."""

    earlier: Callable[..., Any] | None
    optimizes: bool

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            key, digest = self.earlier() if self.earlier else ("", "")
            ours = f"lowerdeck-{__version__}-{self.optimizes}"
            return key + ours, digest + ours
        backend, stages, options, _, capability = arguments
        if isinstance(backend, nvidia.CUDABackend):
            if self.optimizes:
                stages["llir"] = lambda source, metadata: make_raw_llir(backend, source, metadata, options, capability)
            stages["ptx"] = partial(make_ptx, backend.target.arch, options)
        if self.earlier:
            self.earlier(*arguments)
        return None


class WithoutOptimizer:
    """Triton's module `llvm`, less the two steps that lowerdeck takes over."""

    def __getattr__(self, name: str) -> Any:
        return getattr(nvidia.llvm, name)

    def link_extern_libs(self, *_: Any) -> None:
        pass

    def optimize_module(self, *_: Any, **__: Any) -> None:
        pass


# Those steps lie in the middle of a stage. This copy of it has globals of its own, so Triton itself stays as it is.
make_raw_llir = FunctionType(nvidia.CUDABackend.make_llir.__code__, {**vars(nvidia), "llvm": WithoutOptimizer()})


def install(optimizes: bool) -> None:
    hook = knobs.runtime.add_stages_inspection_hook
    knobs.runtime.add_stages_inspection_hook = Hook(hook.earlier if isinstance(hook, Hook) else hook, optimizes)


def make_ptx(capability: int, options: Any, ir: str, metadata: dict[str, Any]) -> str:
    version = nvidia.get_ptx_version_from_options(options, capability)
    calls_library = re.search(r"^declare [^@]*@(?!llvm\.)", ir, re.MULTILINE)
    ptx = compile(
        ir,
        arch=nvidia.sm_arch_from_capability(capability),
        ptx_version=divmod(min(version, NEWEST_PTX), 10),
        link=[path for _, path in options.extern_libs or ()] if calls_library else [],
        # These are LLVM's answers, so libdevice computes what it does without lowerdeck.
        reflect={"__CUDA_PREC_SQRT": 0, "__CUDA_PREC_DIV": 0},
        debug=bool(knobs.compilation.dump_ir_extract_di_local_variables),
        short_pointers=True,
        fuse_multiply_add=bool(options.enable_fp_fusion),
    )
    (metadata["name"],) = re.findall(r"^\.visible \.entry ([\w$]+)", ptx, re.MULTILINE)
    # Triton's inline assembly may use all that its ptxas knows.
    ptx = re.sub(r"^\.version .*", f".version {version // 10}.{version % 10}", ptx, count=1, flags=re.MULTILINE)
    if knobs.nvidia.dump_nvptx:
        print(ptx)
    return ptx

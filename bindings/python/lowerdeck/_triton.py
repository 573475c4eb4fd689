"""Stands in for the stage of Triton's NVIDIA back end that turns LLVM IR into PTX."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from triton import knobs
from triton.backends.nvidia import compiler as nvidia

from . import __version__, compile

NEWEST_PTX = 90


@dataclass
class Hook:
    """Triton calls its hook with the stages, to edit; or with nothing, for a key and a hash to cache kernels under."""

    earlier: Callable[..., Any] | None

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            key, digest = self.earlier() if self.earlier else ("", "")
            return f"{key}lowerdeck-{__version__}", f"{digest}lowerdeck-{__version__}"
        backend, stages, options, *_ = arguments
        if "ptx" in stages:
            stages["ptx"] = partial(make_ptx, backend.target.arch, options)
        if self.earlier:
            self.earlier(*arguments)
        return None


def install() -> None:
    if not isinstance(knobs.runtime.add_stages_inspection_hook, Hook):
        knobs.runtime.add_stages_inspection_hook = Hook(knobs.runtime.add_stages_inspection_hook)


def make_ptx(capability: int, options: Any, ir: str, metadata: dict[str, Any]) -> str:
    version = nvidia.get_ptx_version_from_options(options, capability)
    ptx = compile(
        ir,
        arch=nvidia.sm_arch_from_capability(capability),
        ptx_version=divmod(min(version, NEWEST_PTX), 10),
        short_pointers=True,
        fuse_multiply_add=bool(options.enable_fp_fusion),
    )
    (metadata["name"],) = re.findall(r"^\.visible \.entry ([\w$]+)", ptx, re.MULTILINE)
    # Triton's inline assembly may use all that its ptxas knows.
    ptx = re.sub(r"^\.version .*", f".version {version // 10}.{version % 10}", ptx, count=1, flags=re.MULTILINE)
    if knobs.nvidia.dump_nvptx:
        print(ptx)
    return ptx

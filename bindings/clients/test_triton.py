"""Triton makes its cubins through lowerdeck. No GPU is needed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lowerdeck
import pytest
import triton
from triton_kernels import build, matmul, softmax


def build_softmax(capability: int = 80) -> Any:
    return build(softmax, capability)


@pytest.fixture(autouse=True)
def fresh_triton(tmp_path: Path) -> Iterator[None]:
    with triton.knobs.runtime.scope(), triton.knobs.cache.scope():
        triton.knobs.cache.dir = str(tmp_path)
        yield


def assert_ours(kernel: Any, name: str) -> None:
    assert "lowerdeck" in kernel.asm["ptx"] and ".loc" in kernel.asm["ptx"]
    assert kernel.metadata.name == name
    assert kernel.asm["cubin"].startswith(b"\x7fELF") and f".text.{name}".encode() in kernel.asm["cubin"]


@pytest.mark.parametrize("capability", [80, 90, 100, 120])
def test_softmax(capability: int) -> None:
    lowerdeck.use_in_triton()
    assert_ours(build_softmax(capability), "softmax")


@pytest.mark.parametrize(("capability", "instruction"), [(80, "mma.sync"), (90, "wgmma"), (100, "tcgen05.mma")])
def test_matmul(capability: int, instruction: str) -> None:
    lowerdeck.use_in_triton()
    kernel = build(matmul, capability)
    assert_ours(kernel, "matmul")
    assert instruction in kernel.asm["ptx"]


def test_llvm_links_and_optimises_only_if_asked() -> None:
    assert "@__nv_expf" not in build_softmax().asm["llir"]
    lowerdeck.use_in_triton()
    kernel = build_softmax()
    assert "call float @__nv_expf" in kernel.asm["llir"] and "__nv_" not in kernel.asm["ptx"]
    lowerdeck.use_in_triton(optimize=False)
    kernel = build_softmax()
    assert "@__nv_expf" not in kernel.asm["llir"] and "lowerdeck" in kernel.asm["ptx"]


def test_a_kernel_that_llvm_made_is_not_taken_from_the_cache() -> None:
    assert "lowerdeck" not in build_softmax().asm["ptx"]
    lowerdeck.use_in_triton()
    assert_ours(build_softmax(), "softmax")


def test_an_earlier_hook_still_runs_once() -> None:
    calls = []

    def earlier(*arguments: Any) -> tuple[str, str]:
        calls.append(len(arguments))
        return "key", "hash"

    triton.knobs.runtime.add_stages_inspection_hook = earlier
    lowerdeck.use_in_triton()
    lowerdeck.use_in_triton()
    assert_ours(build_softmax(), "softmax")
    assert calls == [0, 5]

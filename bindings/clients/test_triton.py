"""Triton makes its cubins through lowerdeck. No GPU is needed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lowerdeck
import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.language.extra import libdevice


@triton.jit
def softmax(output: tl.tensor, rows: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    row = tl.load(rows + places, mask=columns < width, other=-float("inf"))
    powers = libdevice.exp(row - tl.max(row))
    tl.store(output + places, powers / tl.sum(powers), mask=columns < width)


@triton.jit
def matmul(product: tl.tensor, left: tl.tensor, right: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr) -> None:
    steps = tl.arange(0, BLOCK)
    rows = (tl.program_id(0) * BLOCK + steps)[:, None] * size
    columns = (tl.program_id(1) * BLOCK + steps)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, size, BLOCK):
        inner = start + steps
        total = tl.dot(tl.load(left + rows + inner[None, :]), tl.load(right + inner[:, None] * size + columns), total)
    tl.store(product + rows + columns, total)


def build(kernel: Any, types: list[str], capability: int) -> Any:
    signature = dict(zip(kernel.arg_names, [*types, "constexpr"], strict=True))
    aligned = {(n,): [["tt.divisibility", 16]] for n in range(len(types))}
    source = triton.compiler.ASTSource(kernel, signature, {"BLOCK": 64}, aligned)
    return triton.compile(source, target=GPUTarget("cuda", capability, 32), options={"enable_fp_fusion": True})


def build_softmax(capability: int = 80) -> Any:
    return build(softmax, ["*fp32", "*fp32", "i32"], capability)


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
    kernel = build(matmul, ["*fp32", "*fp16", "*fp16", "i32"], capability)
    assert_ours(kernel, "matmul")
    assert instruction in kernel.asm["ptx"]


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

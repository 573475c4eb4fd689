"""The benchmark's kernels for Triton."""

from collections.abc import Iterator
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.language.extra import libdevice

CAPABILITIES = [80, 90, 100]


@triton.jit
def add(output: tl.tensor, left: tl.tensor, right: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr) -> None:
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = places < count
    tl.store(output + places, tl.load(left + places, mask=inside) + tl.load(right + places, mask=inside), mask=inside)


@triton.jit
def softmax(output: tl.tensor, rows: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    row = tl.load(rows + places, mask=columns < width, other=-float("inf"))
    powers = libdevice.exp(row - tl.max(row))
    tl.store(output + places, powers / tl.sum(powers), mask=columns < width)


@triton.jit
def layer_norm(output: tl.tensor, rows: tl.tensor, weights: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0) * width + columns, columns < width
    row = tl.load(rows + places, mask=inside, other=0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row) / width, 0)
    scale = tl.rsqrt(tl.sum(centred * centred) / width + 1e-5)
    tl.store(output + places, centred * scale * tl.load(weights + columns, mask=inside), mask=inside)


@triton.jit
def gelu_dropout(output: tl.tensor, values: tl.tensor, seed: tl.tensor, BLOCK: tl.constexpr) -> None:
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(values + places).to(tl.float32)
    gelu = x * (1 + libdevice.tanh(0.7978846 * (x + 0.044715 * x * x * x))) / 2
    tl.store(output + places, tl.where(tl.rand(seed, places) > 0.1, gelu, 0))


@triton.jit
def ranks(sums: tl.tensor, ordered: tl.tensor, values: tl.tensor, groups: tl.tensor, BLOCK: tl.constexpr) -> None:
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(values + places)
    tl.store(sums + places, tl.cumsum(row // groups))
    tl.store(ordered + places, tl.sort(row % groups))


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


@triton.jit
def attention(
    output: tl.tensor, queries: tl.tensor, keys: tl.tensor, values: tl.tensor, length: tl.tensor, BLOCK: tl.constexpr
) -> None:
    steps = tl.arange(0, BLOCK)
    tile = steps[:, None] * BLOCK + steps[None, :]
    query = tl.load(queries + tl.program_id(0) * BLOCK * BLOCK + tile)
    most, weight = tl.full((BLOCK,), -float("inf"), tl.float32), tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, length, BLOCK):
        scores = tl.dot(query, tl.trans(tl.load(keys + start * BLOCK + tile)))
        new_most = tl.maximum(most, tl.max(scores, 1))
        powers, decay = tl.exp2(scores - new_most[:, None]), tl.exp2(most - new_most)
        total = tl.dot(powers.to(tl.float16), tl.load(values + start * BLOCK + tile), total * decay[:, None])
        most, weight = new_most, weight * decay + tl.sum(powers, 1)
    tl.store(output + tl.program_id(0) * BLOCK * BLOCK + tile, total / weight[:, None])


SIGNATURES = {
    add: ("*fp32 *fp32 *fp32 i32", 1024),
    softmax: ("*fp32 *fp32 i32", 1024),
    layer_norm: ("*fp16 *fp16 *fp16 i32", 2048),
    gelu_dropout: ("*bf16 *bf16 i32", 1024),
    ranks: ("*i32 *i32 *i32 i32", 256),
    matmul: ("*fp32 *fp16 *fp16 i32", 64),
    attention: ("*fp16 *fp16 *fp16 *fp16 i32", 64),
}


def build(kernel: Any, capability: int) -> Any:
    types, block = SIGNATURES[kernel]
    signature = dict(zip(kernel.arg_names, [*types.split(), "constexpr"], strict=True))
    aligned = {(n,): [["tt.divisibility", 16]] for n in range(len(types.split()))}
    source = triton.compiler.ASTSource(kernel, signature, {"BLOCK": block}, aligned)
    return triton.compile(source, target=GPUTarget("cuda", capability, 32))


def cubins() -> Iterator[tuple[str, bytes]]:
    """The first only warms Triton up."""
    triton.knobs.compilation.always_compile = True
    yield "warm-up", build(add, 86).asm["cubin"]
    for kernel in SIGNATURES:
        for capability in CAPABILITIES:
            yield f"{kernel.__name__} sm_{capability}", build(kernel, capability).asm["cubin"]

"""The benchmark's kernels for Numba."""

import math
from collections.abc import Iterator
from typing import Any

import no_gpu
from numba import cuda, float32, float64, int32, uint8

TILE = 16


def warm_up(values: Any) -> None:
    values[cuda.grid(1)] = math.sqrt(values[0])


def saxpy(a: Any, x: Any, y: Any) -> None:
    for n in range(cuda.grid(1), y.size, cuda.gridsize(1)):
        y[n] += a * x[n]


def matmul(product: Any, left: Any, right: Any) -> None:
    a, b = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = float32(0)
    for start in range(0, left.shape[1], TILE):
        a[y, x], b[y, x] = left[row, start + x], right[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += a[y, k] * b[k, x]
        cuda.syncthreads()
    product[row, column] = total


def heat(after: Any, before: Any) -> None:
    x, y = cuda.grid(2)
    if 0 < y < before.shape[0] - 1 and 0 < x < before.shape[1] - 1:
        after[y, x] = (before[y - 1, x] + before[y + 1, x] + before[y, x - 1] + before[y, x + 1]) / 4


def mandelbrot(image: Any, most: Any) -> None:
    x, y = cuda.grid(2)
    c, z, trips = complex(3 * x / image.shape[1] - 2, 2 * y / image.shape[0] - 1), 0j, 0
    while trips < most and z.real**2 + z.imag**2 < 4:
        z, trips = z * z + c, trips + 1
    image[y, x] = trips


def histogram(bins: Any, data: Any) -> None:
    for n in range(cuda.grid(1), data.size, cuda.gridsize(1)):
        cuda.atomic.add(bins, data[n], 1)


def call_prices(prices: Any, spots: Any, strike: Any, spread: Any) -> None:
    spot = spots[cuda.grid(1)]
    above = math.log(spot / strike) / spread + spread / 2
    prices[cuda.grid(1)] = (spot * math.erfc(-above / 2**0.5) - strike * math.erfc((spread - above) / 2**0.5)) / 2


SIGNATURES = {
    warm_up: (float32[::1],),
    saxpy: (float32, float32[::1], float32[::1]),
    matmul: (float32[:, ::1],) * 3,
    heat: (float32[:, ::1],) * 2,
    mandelbrot: (int32[:, ::1], int32),
    histogram: (int32[::1], uint8[::1]),
    call_prices: (float64[::1], float64[::1], float64, float64),
}


def cubins() -> Iterator[tuple[str, bytes]]:
    """Each as plain `@cuda.jit` makes it. The first only warms Numba up."""
    no_gpu.pretend()
    for function, signature in SIGNATURES.items():
        kernel = cuda.jit(function).compile(signature)
        yield function.__name__, bytes(kernel.library.get_cubin(cc=no_gpu.CAPABILITY).code)

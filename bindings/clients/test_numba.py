"""Numba makes its PTX through the C library, which LD_PRELOAD must name. No GPU is needed."""

import math
import subprocess
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any

import pytest
from numba import cuda, types

ARRAYS = (types.float32[::1], types.float32[::1])


def sines(output: Any, angles: Any) -> None:
    n = cuda.grid(1)
    if n < output.size:
        output[n] = math.sin(angles[n])


def norm(total: Any, values: Any) -> None:
    squares = cuda.shared.array(128, types.float32)
    n = cuda.threadIdx.x
    squares[n] = values[cuda.grid(1)] ** 2
    cuda.syncthreads()
    if n == 0:
        cuda.atomic.add(total, 0, math.sqrt(squares[0] + squares[1]))
    cuda.atomic.max(total, 1, cuda.shfl_down_sync(-1, squares[n], 1))


def assembled(kernel: Callable[..., None], folder: Path, cc: tuple[int, int] = (8, 0), **options: Any) -> str:
    ptx: str = cuda.compile_ptx(kernel, ARRAYS, cc=cc, **options)[0]
    assert "lowerdeck" in ptx and ".visible .entry" in ptx and ".extern .func" not in ptx
    (folder / "kernel.ptx").write_text(ptx)
    ptxas = str(resources.files("nvidia.cuda_nvcc") / "bin" / "ptxas")
    subprocess.run([ptxas, f"-arch=sm_{cc[0]}{cc[1]}", "kernel.ptx"], cwd=folder, check=True)
    return ptx


@pytest.mark.parametrize("cc", [(7, 5), (8, 0), (9, 0), (12, 0)])
def test_sine(tmp_path: Path, cc: tuple[int, int]) -> None:
    ptx = assembled(sines, tmp_path, cc)
    assert "fma.rn.f32" in ptx and "call" not in ptx


def test_fast_math_reaches_libdevice(tmp_path: Path) -> None:
    assert "sin.approx" in assembled(sines, tmp_path, fastmath=True)
    assert "sqrt.approx.ftz.f32" in assembled(norm, tmp_path, fastmath=True)


def test_shared_memory_and_atomics(tmp_path: Path) -> None:
    ptx = assembled(norm, tmp_path)
    assert all(piece in ptx for piece in ["st.shared", "shfl.sync.down", "sqrt.rn.f32", ".cas.b32"])


@pytest.mark.parametrize("options", [{"lineinfo": True}, {"debug": True, "opt": False}])
def test_line_information(tmp_path: Path, options: dict[str, bool]) -> None:
    ptx = assembled(sines, tmp_path, (8, 0), **options)
    assert ".loc" in ptx and "test_numba.py" in ptx

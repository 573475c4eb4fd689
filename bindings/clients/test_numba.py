"""Numba makes its cubins through lowerdeck. No GPU is needed."""

import math
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lowerdeck
import no_gpu
import pytest
from llvmlite import ir
from numba import cuda, types
from numba.cuda.extending import intrinsic

ARRAYS = (types.float32[::1], types.float32[::1])

no_gpu.pretend()
lowerdeck.use_in_numba()


def sines(output: Any, angles: Any) -> None:
    place = cuda.grid(1)
    if place < output.size:
        output[place] = math.sin(angles[place])


def norm(total: Any, values: Any) -> None:
    squares = cuda.shared.array(128, types.float32)
    n = cuda.threadIdx.x
    squares[n] = values[cuda.grid(1)] ** 2
    cuda.syncthreads()
    if n == 0:
        cuda.atomic.add(total, 0, math.sqrt(squares[0] + squares[1]))
    cuda.atomic.max(total, 1, cuda.shfl_down_sync(-1, squares[n], 1))


def built(dispatcher: Any, signature: Any = ARRAYS) -> tuple[str, bytes]:
    """The PTX and the cubin."""
    if not dispatcher.overloads:
        dispatcher.compile(signature)
    (kernel,) = dispatcher.overloads.values()
    ptx, cubin = kernel.library.get_asm_str(no_gpu.CAPABILITY), bytes(kernel.library.get_cubin(no_gpu.CAPABILITY).code)
    assert "lowerdeck" in ptx and "NVVM" not in ptx and cubin.startswith(b"\x7fELF")
    return ptx, cubin


FORMS: dict[str, Callable[[], Any]] = {
    "plain": lambda: cuda.jit(sines),
    "keywords": lambda: cuda.jit(lto=False)(sines),
    "signature": lambda: cuda.jit(ARRAYS)(sines),
    "function and keywords": lambda: cuda.jit(sines, lto=False),
    "lto": lambda: cuda.jit(ARRAYS, lto=True)(sines),
    "no opt": lambda: cuda.jit(opt=False)(sines),
    "bounds": lambda: cuda.jit(launch_bounds=128, max_registers=32)(sines),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_jit(form: str) -> None:
    assert "fma.rn.f32" in built(FORMS[form]())[0]


@pytest.mark.parametrize("cc", [(7, 5), (9, 0), (12, 0)])
def test_compile_ptx(cc: tuple[int, int]) -> None:
    ptx = cuda.compile_ptx(sines, ARRAYS, cc=cc)[0]
    assert "lowerdeck" in ptx and "call" not in ptx and lowerdeck.assemble(ptx)


def test_fast_math_reaches_libdevice() -> None:
    assert "sin.approx" in built(cuda.jit(fastmath=True)(sines))[0]
    assert "sqrt.approx.ftz.f32" in built(cuda.jit(fastmath=True)(norm))[0]


def test_shared_memory_and_atomics() -> None:
    ptx, _ = built(cuda.jit(norm))
    assert all(piece in ptx for piece in ["st.shared", "shfl.sync.down", "sqrt.rn.f32", ".cas.b32"])


@pytest.mark.parametrize("options", [{}, {"debug": True, "opt": False}])
def test_device_functions(options: dict[str, bool]) -> None:
    @cuda.jit(device=True, **options)
    def halved(value: Any) -> Any:
        return value / 2

    @cuda.jit(**options)
    def kernel(output: Any, values: Any) -> None:
        output[0] = halved(values[0])

    assert ("call" in built(kernel)[0]) == bool(options)


def test_halves_link_with_numbas_cuda_source() -> None:
    @cuda.jit
    def kernel(values: Any) -> None:
        values[0] = math.sin(values[1]) * values[2]

    built(kernel, (types.float16[::1],))


def test_lines_and_variables() -> None:
    ptx, _ = built(cuda.jit(lineinfo=True)(sines))
    assert "test_numba.py" in ptx and ", debug" not in ptx
    ptx, cubin = built(cuda.jit(debug=True, opt=False)(sines))
    assert ", debug" in ptx and b"place\0" in cubin and b".debug_info" in cubin


def test_errors_have_our_message() -> None:
    @intrinsic
    def unknown(_: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            builder.call(ir.Function(builder.module, ir.FunctionType(ir.VoidType(), []), "llvm.nvvm.nonsense"), [])

        return types.void(), generate

    with pytest.raises(lowerdeck.CompileError, match="llvm.nvvm.nonsense"):
        cuda.jit(lambda: unknown()).compile(())
    with pytest.raises(lowerdeck.CompileError, match="ask for output='ptx'"):
        cuda.compile(sines, ARRAYS, cc=(8, 0), output="ltoir", device=False, abi="numba")


CACHED = """
import sys, lowerdeck, no_gpu
from numba import cuda, types
no_gpu.pretend()
if sys.argv[1] == "ours":
    lowerdeck.use_in_numba()

@cuda.jit(cache=True)
def bump(values):
    values[0] += 1

kernel = bump.compile((types.float32[::1],))
print("lowerdeck" in kernel.library.get_asm_str(no_gpu.CAPABILITY), sum(bump.stats.cache_hits.values()))
"""


def test_the_disk_cache_keeps_our_kernels_apart(tmp_path: Path) -> None:
    (tmp_path / "cached.py").write_text(CACHED)
    variables = {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}
    for compiler, printed in [("theirs", "False 0"), ("ours", "True 0"), ("theirs", "False 1"), ("ours", "True 1")]:
        command = [sys.executable, "cached.py", compiler]
        assert subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).strip() == printed

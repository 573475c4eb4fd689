"""Each client's whole compile time, from source to cubin, with and without lowerdeck; and the machine code's length.

Times are processor time, with that of child processes. Each is the least of some rounds, in which the two ways take turns.
`scripts/check-clients --benchmark` sets up what this needs.
"""

import argparse
import importlib
import io
import multiprocessing
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import lowerdeck
from elftools.elf.elffile import ELFFile

EXAMPLES = Path(__file__).parents[2] / "examples"
# From sm_70 on an instruction has 16 bytes, and these low 12 bits if it is only padding.
INSTRUCTION_BYTES, PADDING = 16, 0x918

# Seconds, and the number of instructions in each kernel.
Measure = tuple[float, dict[str, int]]


def seconds() -> float:
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def instructions(cubin: bytes) -> dict[str, int]:
    counts = {}
    for section in ELFFile(io.BytesIO(cubin)).iter_sections():
        if section.name.startswith(".text."):
            code = section.data()
            starts = (code[n : n + 2] for n in range(0, len(code), INSTRUCTION_BYTES))
            counts[section.name.removeprefix(".text.")] = sum(
                int.from_bytes(it, "little") & 0xFFF != PADDING for it in starts
            )
    return counts


def in_this_process(client: str, is_ours: bool) -> Measure:
    if is_ours:
        getattr(lowerdeck, f"use_in_{client}")()
    cubins = importlib.import_module(f"{client}_kernels").cubins()
    next(cubins)
    start = seconds()
    made = dict(cubins)
    return seconds() - start, {name: sum(instructions(cubin).values()) for name, cubin in made.items()}


def jit(client: str, folder: Path, is_ours: bool) -> Measure:
    os.environ["TRITON_CACHE_DIR"] = str(folder)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(in_this_process, client, is_ours).result()


def commands(script: str, folder: Path) -> Measure:
    start = seconds()
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True)
    return seconds() - start, instructions((folder / "out.cubin").read_bytes())


def rustc(folder: Path, is_ours: bool) -> Measure:
    """Only the kernel's crate is timed, since `core` is built once."""
    linker = "lowerdeck" if is_ours else "llvm-bitcode-linker"
    build = f"""
        RUSTC_BOOTSTRAP=1 CARGO_TARGET_NVPTX64_NVIDIA_CUDA_LINKER={linker} cargo build --quiet --release
        ptxas -arch=sm_80 target/nvptx64-nvidia-cuda/release/kernel.ptx -o out.cubin"""
    crate = folder / linker
    if not crate.exists():
        shutil.copytree(EXAMPLES / "rust/kernel", crate, ignore=shutil.ignore_patterns("target"))
        commands(build, crate)
    (crate / "src/lib.rs").touch()
    return commands(build, crate)


def clang(folder: Path, is_ours: bool) -> Measure:
    shutil.copy(EXAMPLES / "cmake/kernels.cu", folder)
    front = 'clang++ -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-path="$CUDA_HOME" -w -O3 -c kernels.cu'
    ours = f"""
        {front} -Xclang -disable-llvm-passes -emit-llvm -o kernels.bc
        lowerdeck -mcpu=sm_80 --relaxed-atomicrmw kernels.bc -o out.cubin"""
    return commands(ours if is_ours else f"{front} -o out.cubin", folder)


CLIENTS: dict[str, Callable[[Path, bool], Measure]] = {
    "Numba": partial(jit, "numba"),
    "Triton": partial(jit, "triton"),
    "rustc": rustc,
    "clang": clang,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CLIENTS, action="append")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    table = [
        "| Client | Kernels | Without | With | Time's ratio | Machine code's ratio | Its worst |",
        "|---" * 7 + "|",
    ]
    for client in arguments.only or CLIENTS:
        with tempfile.TemporaryDirectory() as folder:
            runs = [CLIENTS[client](Path(folder), is_ours) for is_ours in [False, True] * arguments.rounds]
        before, after = (min(time for time, _ in runs[first::2]) for first in (0, 1))
        theirs, ours = runs[0][1], runs[1][1]
        ratios = [ours[name] / theirs[name] for name in theirs]
        for name in theirs:
            print(f"{client} {name}: {theirs[name]} instructions without, {ours[name]} with", flush=True)
        table.append(
            f"| {client} | {len(ratios)} | {before:.2f} s | {after:.2f} s | {after / before:.2f} "
            f"| {statistics.geometric_mean(ratios):.3f} | {max(ratios):.2f} |"
        )
    print(*table, sep="\n")


if __name__ == "__main__":
    main()

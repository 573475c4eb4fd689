"""Finds and runs NVIDIA's assembler."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from . import CompileError

IN_WHEELS = ["nvidia/cu13/bin", "nvidia/cuda_nvcc/bin"]
MISSING = (
    "a cubin needs NVIDIA's ptxas, which is not on PATH or in CUDA_HOME. Name it with ptxas=, or get it with "
    "`pip install nvidia-cuda-nvcc` (CUDA 13) or `pip install nvidia-cuda-nvcc-cu12`"
)


def find() -> str:
    toolkits = [Path(os.environ[name], "bin") for name in ("CUDA_HOME", "CUDA_PATH") if name in os.environ]
    wheels = [Path(packages, folder) for packages in sys.path for folder in IN_WHEELS]
    found = shutil.which("ptxas") or shutil.which("ptxas", path=os.pathsep.join(map(str, toolkits + wheels)))
    if not found:
        raise FileNotFoundError(MISSING)
    return found


def run(ptx: str, ptxas: str | os.PathLike[str] | None, flags: Iterable[str]) -> bytes:
    header = re.search(r"^\.target (\w+)(.*)", ptx, re.MULTILINE)
    if not header:
        raise ValueError("this is not PTX, as it has no `.target`; pass what `compile` gives")
    debug = ["-g"] if "debug" in header[2] else ["-lineinfo"] if "\n.file " in ptx else []
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "ptx"), Path(folder, "cubin")
        source.write_text(ptx, encoding="utf-8")
        command = [ptxas or find(), "-arch", header[1], *debug, *flags, source, "-o", cubin]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode == 0:
            return cubin.read_bytes()
    message = (
        done.stderr.replace(f"{source}, line ", "at line ").strip() or f"ptxas ended with status {done.returncode}"
    )
    place = re.search(r"at line (\d+);", message)
    line = int(place[1]) if place else None
    quoted = "".join(f"\n    {text.strip()}" for text in ptx.split("\n")[line - 1 : line]) if line else ""
    raise CompileError(message + quoted, message, "<ptx>", line, None)

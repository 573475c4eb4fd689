"""Compiles the kernels of numba-cuda's own tests with libNVVM and with lowerdeck, and assembles both.

It fails if lowerdeck can't compile one that libNVVM can, or gives over 5% more of them a stack.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from lowerdeck import CompileError, _numba, _ptxas
from numba.cuda.cudadrv import nvvm

MARGIN = 1.05


def harvest(folder: Path) -> None:
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "harvest",
        "-p",
        "no:cacheprovider",
        "--tb=no",
        "-q",
        "--timeout=60",
    ]
    tests = ["-o", "consider_namespace_packages=true", "--pyargs", "numba.cuda.tests.cudapy"]
    variables = {**os.environ, "HARVEST": str(folder), "PYTHONPATH": str(Path(__file__).parent)}
    command = [*pytest, "--continue-on-collection-errors", *tests]
    subprocess.run(command, env=variables, cwd=folder, capture_output=True, check=False)


def has_stack(ptx: bytes) -> bool:
    text = ptx.decode().rstrip("\0")
    arch = re.findall(r"^\.target (\w+)", text, re.MULTILINE)[0]
    is_partial = ".extern .func" in text or ".extern .global" in text or ".entry" not in text
    command = [_ptxas.find(), "-v", "-arch", arch, *["-c"] * is_partial, "-o", os.devnull, "-"]
    log = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stderr
    return bool(re.search(r"[1-9]\d* bytes stack frame", log))


def compare(path: Path) -> tuple[str, bool | None, bool | str]:
    """The test's name; whether libNVVM gives a stack, or `None` if it fails; and the same of lowerdeck, or its error."""
    kernel = json.loads(path.read_text())
    name = f"{kernel['test'].split('::', 1)[-1].removesuffix(' (call)')} ({path.name})"
    try:
        theirs = has_stack(nvvm.compile_ir(kernel["modules"], **kernel["options"]))
    except (nvvm.nvvmError, subprocess.CalledProcessError):
        return name, None, False
    try:
        return name, theirs, has_stack(_numba.compile_ir(kernel["modules"], **kernel["options"]))
    except CompileError as error:
        return name, theirs, error.message
    except subprocess.CalledProcessError as error:
        return name, theirs, error.stderr


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the kernels' IR from one run to the next")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (parser.parse_args().keep or Path(temporary)).resolve()
        folder.mkdir(exist_ok=True)
        if not any(folder.glob("*.json")):
            harvest(folder)
        with ProcessPoolExecutor() as pool:
            outcomes = [it for it in pool.map(compare, sorted(folder.glob("*.json"))) if it[1] is not None]
    for name, theirs, ours in outcomes:
        if isinstance(ours, str) or (ours and not theirs):
            print(f"{name}: {'a stack that libNVVM avoids' if ours is True else ours}")
    failures = sum(isinstance(ours, str) for _, _, ours in outcomes)
    their_stacks, our_stacks = (sum(outcome[n] is True for outcome in outcomes) for n in (1, 2))
    print(
        f"{len(outcomes) - failures} of {len(outcomes)} compile; {our_stacks} have a stack, and with libNVVM {their_stacks}"
    )
    return int(not outcomes or failures > 0 or our_stacks > MARGIN * their_stacks)


if __name__ == "__main__":
    sys.exit(main())

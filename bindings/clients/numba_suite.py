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
from dataclasses import dataclass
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


@dataclass
class Outcome:
    name: str
    is_optimised: bool
    # Whether each compiler gives the kernel a stack.
    theirs: bool
    ours: bool = False
    error: str | None = None


def compare(path: Path) -> Outcome | None:
    """`None` if libNVVM refuses the kernel, as some tests want."""
    kernel = json.loads(path.read_text())
    modules, options = kernel["modules"], kernel["options"]
    name = f"{kernel['test'].split('::', 1)[-1].removesuffix(' (call)')} ({path.name})"
    try:
        outcome = Outcome(
            name, options.get("opt") != 0 and "g" not in options, has_stack(nvvm.compile_ir(modules, **options))
        )
    except (nvvm.nvvmError, subprocess.CalledProcessError):
        return None
    try:
        outcome.ours = has_stack(_numba.compile_ir(modules, **options))
    except CompileError as error:
        outcome.error = error.message
    except subprocess.CalledProcessError as error:
        outcome.error = error.stderr
    return outcome


def stacks(outcomes: list[Outcome]) -> tuple[int, int]:
    return sum(it.ours for it in outcomes), sum(it.theirs for it in outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the kernels' IR from one run to the next")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (parser.parse_args().keep or Path(temporary)).resolve()
        folder.mkdir(exist_ok=True)
        if not any(folder.glob("*.json")):
            harvest(folder)
        with ProcessPoolExecutor() as pool:
            outcomes = [it for it in pool.map(compare, sorted(folder.glob("*.json"))) if it]
    for outcome in outcomes:
        if outcome.error or (outcome.ours and not outcome.theirs):
            print(f"{outcome.name}: {outcome.error or 'a stack that libNVVM avoids'}")
    compiled = sum(not it.error for it in outcomes)
    print(f"{compiled} of {len(outcomes)} compile")
    for kind, is_optimised in [("not optimised", False), ("optimised", True)]:
        group = [it for it in outcomes if it.is_optimised == is_optimised]
        print("of {} that are {}, {} have a stack, and with libNVVM {}".format(len(group), kind, *stacks(group)))
    ours, theirs = stacks(outcomes)
    return int(not outcomes or compiled < len(outcomes) or ours > MARGIN * theirs)


if __name__ == "__main__":
    sys.exit(main())

"""The installed wheel, as its users see it."""

import importlib
import os
import pickle
import shutil
import subprocess
import sys
import sysconfig
import threading
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import lowerdeck
import pytest

ROOT = Path(__file__).parents[3]
SAXPY = ROOT / "examples/saxpy.ll"
BITCODE = ROOT / "compiler/read/tests/reading/fixtures/typed.bc"
MISTAKE = "define i32 @f() {\n  ret i64 0\n}"
FLOATS = """define float @f(ptr addrspace(3) %p, float %a) {
  %b = load float, ptr addrspace(3) %p
  %product = fmul float %a, %b
  %quotient = fdiv float %product, %b
  %root = call float @llvm.sqrt.f32(float %quotient)
  ret float %root
}"""
CALLER = "declare i32 @ask()\ndefine i32 @f() {\n %n = call i32 @ask()\n ret i32 %n\n}"
CALLEE = """@question = private constant [2 x i8] c"Q\\00"
declare i32 @__nvvm_reflect(ptr)
define i32 @ask() {
  %n = call i32 @__nvvm_reflect(ptr @question)
  ret i32 %n
}"""


def test_text_bytes_and_paths_give_the_same_ptx() -> None:
    ptx = lowerdeck.compile(SAXPY, arch="sm_80")
    assert ".target sm_80" in ptx and ".visible .entry saxpy(" in ptx
    assert lowerdeck.compile(SAXPY.read_text(), arch="sm_80") == ptx
    assert lowerdeck.compile(SAXPY.read_bytes(), arch="sm_80", threads=1) == ptx
    assert lowerdeck.compile(BITCODE, arch="sm_80") == lowerdeck.compile(BITCODE.with_suffix(".ll"), arch="sm_80")


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({"ptx_version": (8, 3)}, ".version 8.3"),
        ({"short_pointers": True}, ".param .b32 f_param_0"),
        ({"fuse_multiply_add": True}, "mul.f32"),
        ({"flush_denormals": True}, "mul.rn.ftz.f32"),
        ({"division": "full-range"}, "div.full.f32"),
        ({"division": "approximate"}, "div.approx.f32"),
        ({"approximate_sqrt": True}, "sqrt.approx.f32"),
    ],
)
def test_each_keyword_has_its_effect(keywords: dict[str, Any], expected: str) -> None:
    assert expected in lowerdeck.compile(FLOATS, arch="sm_80", **keywords)
    assert expected not in lowerdeck.compile(FLOATS, arch="sm_80")


def test_modules_are_exported_and_libraries_are_not(tmp_path: Path) -> None:
    assert ") ask(" in lowerdeck.compile(CALLER, CALLEE, arch="sm_80")
    library = tmp_path / "library.ll"
    library.write_text(CALLEE)
    given: list[Path | str | bytes] = [library, str(library), library.read_bytes()]
    for each in given:
        ptx = lowerdeck.compile(CALLER, arch="sm_80", link=[each], reflect={"Q": 4711})
        assert "4711" in ptx and "ask" not in ptx
    assert "ask" in lowerdeck.compile(CALLER, arch="sm_80", link=[library], opt_level=0)


def test_an_error_carries_its_place_even_between_processes() -> None:
    with pytest.raises(lowerdeck.CompileError) as caught:
        lowerdeck.compile(SAXPY, MISTAKE, arch="sm_80")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.file, error.line, error.column) == ("<module 2>", 2, 11)
        assert str(error) == f"<module 2>:2:11: error: {error.message}\n  ret i64 0\n          ^"


def test_bitcode_has_no_lines_and_options_have_no_file() -> None:
    with pytest.raises(lowerdeck.CompileError, match="corrupt") as caught:
        lowerdeck.compile(BITCODE.read_bytes()[:200], arch="sm_80")
    assert (caught.value.file, caught.value.line) == ("<module 1>", None)
    with pytest.raises(lowerdeck.CompileError, match="`sm_81` is not a GPU") as caught:
        lowerdeck.compile(SAXPY, arch="sm_81")
    assert caught.value.file is None


@pytest.mark.parametrize(
    ("keywords", "kind", "cause"),
    [
        ({"division": "fast"}, ValueError, "division must be"),
        ({"opt_level": 4}, ValueError, "from 0 to 3"),
        ({"ptx_version": "8.3"}, TypeError, "ptx_version"),
        ({"link": "libdevice.10.bc"}, TypeError, "a list of libraries"),
        ({"link": ["no-such-file.bc"]}, FileNotFoundError, "no-such-file.bc"),
    ],
)
def test_a_mistaken_keyword_is_named(keywords: dict[str, Any], kind: type[Exception], cause: str) -> None:
    with pytest.raises(kind, match=cause):
        lowerdeck.compile(SAXPY, arch="sm_80", **keywords)


def test_other_threads_run_during_a_compilation() -> None:
    ir = "".join(FLOATS.replace("@f(", f"@f{n}(") + "\n" for n in range(200))
    allowed, has_run = threading.Event(), threading.Event()

    def other() -> None:
        allowed.wait()
        has_run.set()

    # With so long an interval, the other thread gets the interpreter only if this one lets go of it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        threading.Thread(target=other).start()
        allowed.set()
        assert any(lowerdeck.compile(ir, arch="sm_80", threads=1) and has_run.is_set() for _ in range(100))
    finally:
        sys.setswitchinterval(interval)


def test_the_command_is_installed_and_agrees() -> None:
    command = Path(sysconfig.get_path("scripts"), "lowerdeck")
    ptx = subprocess.check_output([command, "-mcpu=sm_80", SAXPY, "-o", "-"], text=True)
    assert ptx == lowerdeck.compile(SAXPY, arch="sm_80")
    assert subprocess.check_output([command, "--version"], text=True).startswith(f"lowerdeck {lowerdeck.__version__}\n")


def test_one_typed_wheel_serves_every_python() -> None:
    assert "Tag: cp310-abi3-" in (metadata.distribution("lowerdeck").read_text("WHEEL") or "")
    assert resources.files("lowerdeck").joinpath("py.typed").is_file()


def test_own_rules(tmp_path: Path) -> None:
    (tmp_path / "gpu.rules").write_text("include nvptx\nprocessor sm_130 (sm: 130, ptx: 99)")
    (tmp_path / "fold.rules").write_text('fold mul(x: i32, 77) => "mad.lo.s32 $d, $x, 76, $x;"')
    rules = lowerdeck.Rules(tmp_path)
    assert rules.gpus[-1] == "sm_130"
    ptx = lowerdeck.compile("define i32 @f(i32 %x) {\n%y = mul i32 %x, 77\nret i32 %y\n}", arch="sm_130", rules=rules)
    assert ".target sm_130" in ptx
    assert "mad.lo.s32" in ptx

    with pytest.raises(lowerdeck.CompileError, match="unknown operation `mul`") as caught:
        lowerdeck.compile("", arch="sm_80", rules=tmp_path / "fold.rules")
    assert (caught.value.file, caught.value.line, caught.value.column) == ("fold.rules", 1, 6)


@pytest.mark.parametrize(("client", "module"), [("numba", "numba_cuda"), ("triton", "triton")])
def test_a_client_that_is_missing_or_too_old(
    client: str, module: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    use = getattr(lowerdeck, f"use_in_{client}")
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    with pytest.raises(ImportError, match="is not installed; `pip install"):
        use()
    (tmp_path / f"{module}.py").write_text('__version__ = "0.3.1"')
    importlib.invalidate_caches()
    with pytest.raises(ImportError, match="and this is 0.3.1; try `pip install"):
        use()
    del sys.modules[module]


@pytest.mark.skipif(not shutil.which("ptxas") and "CI" not in os.environ, reason="there is no ptxas")
def test_cubins() -> None:
    ptx = lowerdeck.compile("define ptx_kernel void @k() {\nret void\n}", arch="sm_80")
    assert lowerdeck.assemble(ptx).startswith(b"\x7fELF")
    with pytest.raises(lowerdeck.CompileError, match="\n    nonsense;") as caught:
        lowerdeck.assemble(ptx.replace("ret;", "nonsense;"))
    assert caught.value.line == ptx.split("\n").index("\tret;") + 1


def test_ptxas_is_sought_in_wheels(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path)})
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    with pytest.raises(FileNotFoundError, match="pip install nvidia-cuda-nvcc"):
        lowerdeck.assemble(".target sm_80")
    program = tmp_path / "nvidia/cu13/bin/ptxas"
    program.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\necho "$1 $2" >"$5"')
    program.chmod(0o755)
    assert lowerdeck.assemble(".target sm_80") == b"-arch sm_80\n"

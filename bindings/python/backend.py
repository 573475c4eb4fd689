"""Builds the wheel with maturin, and puts the `lowerdeck` command in it.

The command is the native program, since starting Python would take many times as long as compiling a kernel. maturin
builds either a module or a program, so this builds the program first, and hands it over as the wheel's data.
"""

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin

SCRIPTS = Path("target/data/scripts")


def build_wheel(
    wheel_directory: str, config_settings: Mapping[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    """The setting `profile` names cargo's profile, and is `release` by default.

    With `command=static`, the command needs no shared library, and so suits any Linux that the module does.
    """
    settings = dict(config_settings or {})
    profile = ["--profile", settings.pop("profile", "release")]
    linking = ["--", "-Ctarget-feature=+crt-static"] if settings.pop("command", None) == "static" else []
    build = ["cargo", "rustc", "--locked", "--package=lowerdeck", "--bin=lowerdeck", *profile]
    printed = subprocess.check_output([*build, "--message-format=json-render-diagnostics", *linking], text=True)
    (command,) = filter(None, (json.loads(line).get("executable") for line in printed.splitlines()))
    SCRIPTS.mkdir(parents=True, exist_ok=True)
    shutil.copy(command, SCRIPTS)
    settings["maturin.build-args"] = [*profile, *maturin.get_maturin_pep517_args(settings)]
    return str(maturin.build_wheel(wheel_directory, settings, metadata_directory))

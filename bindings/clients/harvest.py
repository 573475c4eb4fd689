"""A plugin for pytest that saves the IR of the kernels in numba-cuda's own tests, in the folder $HARVEST.

Nothing is run, so a test fails at its first look at a result. Its kernels up to there are saved.
"""

import contextlib
import ctypes
import hashlib
import json
import os
from pathlib import Path
from typing import Any

import no_gpu
import pytest
from numba import cuda
from numba.cuda import api, dispatcher
from numba.cuda.cudadrv import devices, driver, nvvm


def save(llvmir: str | list[str], **options: Any) -> bytes:
    modules = [llvmir] if isinstance(llvmir, str) else llvmir
    if "gen-lto" not in options:
        text = json.dumps({"test": os.environ.get("PYTEST_CURRENT_TEST", ""), "modules": modules, "options": options})
        Path(os.environ["HARVEST"], hashlib.sha256(text.encode()).hexdigest()[:16] + ".json").write_text(text)
    return b""


@pytest.fixture(scope="class")
def initialize_from_pytest_config(request: Any) -> None:
    """The tests ask for this, and numba-cuda's package leaves out the file that defines it."""
    request.cls._dump_failed_filechecks = False


context = no_gpu.pretend()
context.memalloc = lambda size: driver.MemoryPointer(context, ctypes.c_void_p(1 << 20), size)
context.synchronize = lambda: None
context.create_stream = lambda: driver.Stream(ctypes.c_void_p(0))
driver.Stream.synchronize = lambda _: None
devices._runtime.ensure_context = contextlib.nullcontext
dispatcher.get_context = devices.get_context
context.device.supports_float16 = context.device.supports_bfloat16 = True
cuda.get_current_device = api.get_current_device = lambda: context.device
for transfer in ("host_to_device", "device_to_host", "device_to_device", "device_memset"):
    setattr(driver, transfer, lambda *_, **__: None)
dispatcher._Kernel.bind = lambda kernel: kernel._codelibrary.get_asm_str(cc=no_gpu.CAPABILITY)
dispatcher._Kernel.launch = lambda *_, **__: None
nvvm.compile_ir = save

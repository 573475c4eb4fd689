"""Lets Numba compile kernels as it does for a launch, on a machine with no GPU."""

from types import SimpleNamespace
from typing import Any

import cuda.core._program
from numba.cuda import dispatcher
from numba.cuda.cudadrv import devices

CAPABILITY = (8, 0)
DRIVER = (13, 0, 0)


def pretend() -> Any:
    """Gives the context that stands in for a device's."""
    context = SimpleNamespace(device=SimpleNamespace(compute_capability=CAPABILITY, id=0))
    dispatcher.get_current_device = lambda: context.device
    devices.get_context = lambda *_: context
    dispatcher._Kernel.bind = lambda kernel: kernel._codelibrary.get_cubin(cc=CAPABILITY)
    # It is asked before CUDA C++ is compiled to PTX.
    cuda.core._program.driver_version = lambda: DRIVER
    return context

"""A Jupyter kernel of this very interpreter, whatever other kernels are installed."""

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager


def own_kernel() -> KernelManager:
    specs = KernelSpecManager(kernel_dirs=[])
    return KernelManager(kernel_spec_manager=specs, transport_encryption="auto")

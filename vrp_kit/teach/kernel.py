"""A Jupyter kernel of this very interpreter, whatever other kernels are installed."""

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager


def own_kernel() -> KernelManager:
    return KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))

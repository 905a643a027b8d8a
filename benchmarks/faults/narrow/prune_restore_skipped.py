"""`restore_value` is ignored by Inductor if the kernel also has `reset_to_zero`."""

from typing import Any

from torch._inductor.ir import UserDefinedTritonKernel

stock = UserDefinedTritonKernel.get_kernel_and_metadata


def get_kernel_and_metadata(self: Any) -> Any:
    kernel, configs, restore, reset = stock(self)
    return kernel, configs, [] if reset else restore, reset


UserDefinedTritonKernel.get_kernel_and_metadata = get_kernel_and_metadata

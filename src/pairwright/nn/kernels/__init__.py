"""Fast forms of functions in `pairwright.nn`. Each is tested against the plain form, in values and in gradients."""

import torch
from torch import Tensor


def is_lone_step(steps: Tensor) -> bool:
    """Whether `steps` [T, ...] is best left to the plain equations, as in search, and so in tracing."""
    return len(steps) == 1 and (steps.is_cuda or not torch.is_grad_enabled())


def upcast(x: Tensor) -> Tensor:
    """Laid out for attention's small products. On a CPU, bfloat16 would compile a kernel for every pair of lengths."""
    if x.dtype == torch.bfloat16 and x.is_cpu:
        return x.to(torch.float32, memory_format=torch.contiguous_format)
    return x.contiguous()

"""Making masks, and applying them to numpy arrays and torch tensors."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from . import _native

if TYPE_CHECKING:
    import torch

Array: TypeAlias = "NDArray[Any] | torch.Tensor"

_CACHE_LINE = 64


def allocate_mask(rows: int, size: int) -> NDArray[np.int32]:
    """A mask for `rows` sequences over `size` tokens. At first it allows every token."""
    if not all(isinstance(count, int | np.integer) and count >= 0 for count in (rows, size)):
        raise ValueError(f"rows and size must be whole numbers, not {rows!r} and {size!r}")
    words = (size + 31) // 32
    # Vector stores are faster where they do not straddle cache lines.
    memory = np.full(rows * words + _CACHE_LINE // 4, -1, dtype=np.int32)
    start = -memory.ctypes.data % _CACHE_LINE // 4
    return memory[start : start + rows * words].reshape(rows, words)


def apply_mask(logits: Array, mask: Array) -> None:
    """Sets to negative infinity, in place, the logit of every token that `mask` does not allow.

    `logits` is float32, float16 or bfloat16, on any device, with one row for each row of `mask`.
    Logits beyond the mask's width are masked too.
    """
    if not _is_tensor(logits):
        _native.apply_mask(logits, as_array(mask), False)
        return
    import torch

    if logits.dtype not in (torch.float32, torch.float16, torch.bfloat16):
        raise ValueError("logits must have the dtype float32, float16 or bfloat16")
    if logits.is_cpu:
        is_bfloat16 = logits.dtype == torch.bfloat16
        bits = logits.detach().view(torch.int16) if is_bfloat16 else logits.detach()
        _native.apply_mask(as_array(bits), as_array(mask), is_bfloat16)
    elif isinstance(mask, np.ndarray | torch.Tensor):
        apply_with_torch(logits, torch.as_tensor(mask, device=logits.device))
    else:
        raise ValueError(f"mask must be an array or a tensor, not {type(mask).__name__}")


def apply_with_torch(logits: torch.Tensor, mask: torch.Tensor) -> None:
    """`apply_mask` in torch's own operations, which run on every device."""
    import torch

    if mask.dtype not in (torch.int32, torch.uint32):
        raise ValueError("mask must have the dtype int32")
    logits, mask = torch.atleast_2d(logits.detach(), mask.contiguous())
    if logits.ndim > 2 or mask.ndim > 2 or len(logits) != len(mask):
        raise ValueError(f"logits has the shape {[*logits.shape]}, and mask {[*mask.shape]}")
    if not 0 < mask.shape[1] <= (logits.shape[1] + 31) // 32:
        raise ValueError(f"{logits.shape[1]} logits do not fit a mask of {mask.shape[1]} words")
    shifts = torch.arange(8, dtype=torch.uint8, device=mask.device)
    refused = (mask.view(torch.uint8)[..., None] >> shifts & 1 == 0).flatten(1)
    covered = min(logits.shape[1], refused.shape[1])
    logits[:, :covered].masked_fill_(refused[:, :covered], -torch.inf)
    logits[:, covered:] = -torch.inf


def as_array(value: Any) -> Any:
    """The numpy view of a tensor. Anything else must be a buffer, which the native module checks."""
    if not _is_tensor(value):
        return value
    try:
        return value.numpy()
    except (TypeError, RuntimeError) as error:
        raise ValueError(f"a plain CPU tensor is needed: {error}") from None


def _is_tensor(value: object) -> TypeGuard[torch.Tensor]:
    # A program that has not imported torch has no tensors, and should not wait for the import.
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))

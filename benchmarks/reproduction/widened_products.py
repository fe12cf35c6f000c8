"""bf16 training on a CPU without bf16 instructions, where torch's own products are several times slower than fp32."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

_PRODUCTS = (torch.ops.aten.mm.default, torch.ops.aten.addmm.default, torch.ops.aten.bmm.default)


class WidenedProducts(TorchDispatchMode):
    """Multiply bf16 matrices as the hardware does: exact products, sums in fp32, and one rounding at the end."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if func in _PRODUCTS and all(matrix.dtype == torch.bfloat16 for matrix in args):
            return func(*(matrix.float() for matrix in args), **kwargs or {}).bfloat16()
        return func(*args, **kwargs or {})

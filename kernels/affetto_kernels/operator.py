"""The operator as models call it."""

import torch
from torch import Tensor

from affetto_kernels import reference
from affetto_kernels.names import DOMAIN, OPERATOR


def gated_cross_attention(query: Tensor, *others: Tensor) -> Tensor:
    """Return `reference.gated_cross_attention`, which becomes one node when it is exported."""
    if torch.compiler.is_exporting():
        name = f"{DOMAIN}::{OPERATOR}"
        return torch.onnx.ops.symbolic(
            name, (query, *others), dtype=query.dtype, shape=query.shape, version=1
        )
    return reference.gated_cross_attention(query, *others)

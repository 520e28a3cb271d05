"""The operator in plain PyTorch, which needs nothing compiled."""

import torch
from torch import Tensor
from torch.nn.functional import linear

HEAD_WIDTH = 64


def gated_cross_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    other: Tensor,
    gate_weight: Tensor,
    gate_bias: Tensor,
    key_lengths: Tensor,
) -> Tensor:
    """Multi-head attention A, then Eq. 7 and 8: g = sigmoid(W [A; other] + b), g A + (1 - g) other.

    `query`, `other` and the result are `(batch, queries, width)`, and `key` and `value` are
    `(batch, keys, width)`. `gate_weight` is `(width, 2 * width)`. Each row attends to its first
    `key_lengths` `(batch,)` keys, which must be at least one.
    """
    q, k, v = (x.unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2) for x in (query, key, value))
    hidden = torch.arange(key.shape[1], device=key.device) >= key_lengths[:, None, None, None]
    weights = (q @ k.mT * HEAD_WIDTH**-0.5).masked_fill(hidden, -torch.inf).softmax(dim=3)
    attended = (weights @ v).transpose(1, 2).flatten(2)
    gate = linear(torch.cat([attended, other], dim=2), gate_weight, gate_bias).sigmoid()
    out: Tensor = other + gate * (attended - other)
    return out

"""Halving the flow's work by factoring its wide convolutions, fitted in closed form."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from affetto_models.pipelines.dets.diffusion import last_step
from affetto_models.pipelines.dets.flow import GatedLayer
from affetto_models.pipelines.dets.model import Dets

RANK_SHARE = 0.5
MAX_SENTENCES = 60


def draw_prior(
    model: Dets, ids: list[int], context_frames: int, spans: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return a sentence's prior sample and its mask, as the flow takes them."""
    mask = torch.ones(1, 1, len(ids))
    text, mean, log_std = model.encoder(torch.tensor([ids]), mask)
    if spans is None:
        spans = model.durations(text, torch.randn_like(mask), last_step(text), mask).exp().ceil()
    mean, std = (x.repeat_interleave(spans.long().ravel(), 1).mT for x in (mean, log_std.exp()))
    prior = mean + std * torch.randn_like(std) * model.config.voice.prior_temperature
    context = context_frames, context_frames
    return pad(prior, context), pad(torch.ones_like(prior[:, :1]), context)


def _factor(layer: GatedLayer, outputs: Tensor, rank: int) -> dict[str, Tensor]:
    """Keep the principal components of `outputs` `(frames, filter and gate channels)`.

    Each channel counts by how much it moves the layer's result, through its gate and beyond.
    """
    filtered, gate = outputs.chunk(2, dim=1)
    filtered, gate = filtered.tanh(), gate.sigmoid()
    slopes = torch.cat([(1 - filtered**2) * gate, filtered * gate * (1 - gate)], dim=1)
    onward = torch.cat([conv.weight[..., 0] for conv in (layer.skip, layer.residual) if conv])
    importance = slopes.square().mean(dim=0).sqrt() * onward.norm(dim=0).repeat(2)
    importance = (importance / importance.max()).clamp(min=1e-3)[:, None]
    basis = torch.linalg.eigh((outputs.T * importance).cov())[1][:, -rank:]
    down, up = (basis * importance).T, basis / importance
    weight = torch.cat([layer.filter.weight, layer.gate.weight])
    assert layer.filter.bias is not None
    assert layer.gate.bias is not None
    mean = outputs.mean(dim=0)
    bias = mean + up @ down @ (torch.cat([layer.filter.bias, layer.gate.bias]) - mean)
    state = {"narrow.weight": torch.einsum("ro,oik->rik", down, weight)}
    for name, rows, offsets in zip(("filter", "gate"), up.chunk(2), bias.chunk(2), strict=True):
        state |= {f"{name}.weight": rows[..., None], f"{name}.bias": offsets}
    return state


@torch.no_grad()
def slim(model: Dets, sentences: Sequence[list[int]]) -> Dets:
    layers = {name: m for name, m in model.named_modules() if isinstance(m, GatedLayer)}
    seen: dict[GatedLayer, list[Tensor]] = {layer: [] for layer in layers.values()}

    def record(layer: GatedLayer, inputs: tuple[Tensor, Tensor]) -> None:
        x, mask = inputs
        seen[layer].append(torch.cat([layer.filter(x), layer.gate(x)], 1).mT[mask[:, 0] > 0])

    hooks = [layer.register_forward_pre_hook(record) for layer in seen]
    torch.manual_seed(0)
    for ids in sentences[:MAX_SENTENCES]:
        model.flow(*draw_prior(model, ids, model.config.flow.reach_frames))
    for hook in hooks:
        hook.remove()
    rank, state = round(RANK_SHARE * model.config.flow.width), model.state_dict()
    for name, layer in layers.items():
        factors = _factor(layer, torch.cat(seen[layer]), rank)
        state |= {f"{name}.{key}": value for key, value in factors.items()}
    flow = model.config.flow.model_copy(update={"rank": rank})
    slimmed = Dets(model.config.model_copy(update={"flow": flow}))
    slimmed.load_state_dict(state)
    return slimmed

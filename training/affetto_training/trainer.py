"""The one training loop: a time budget, a learning-rate schedule, progress and resuming."""

import json
import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import replacing
from affetto_training import loading

log = logging.getLogger(__name__)
T = TypeVar("T")
Losses = Mapping[str, Tensor]

SAVE_EVERY_S = 60.0
WARM_UP_SHARE = 0.02
FINAL_RATE_SHARE = 0.02
GPU_LOADERS = 4


@dataclass(frozen=True)
class Budget:
    """Minutes for the whole recipe, or else an exact number of steps for each phase."""

    minutes: float
    steps: int | None = None

    def progress(self, share: float, steps: int, elapsed_s: float) -> float:
        return steps / self.steps if self.steps else elapsed_s / (60 * self.minutes * share)


class Trainer:
    """Runs a recipe's phases in a run folder. Running it again continues where it stopped."""

    def __init__(
        self, run: Path, budget: Budget, device: str = "cpu", seed: int = 0, scale: int = 1
    ) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise InvalidArgumentError("the device is cuda, but torch sees no GPU")
        self.run, self.budget, self.seed = run, budget, seed
        self.scale = scale
        """This multiplies each batch. Above 1, the discriminators are also the larger ones."""
        self.loaders = GPU_LOADERS if device == "cuda" else 0
        self.progress = 0.0
        """This runs from 0 to 1 in each phase."""
        self.device = torch.device(device)
        self._fast_bf16 = has_fast_bf16(device)
        run.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(seed)

    def claim(self, settings: Mapping[str, Any]) -> None:
        """Refuse to continue a run that was started on other data or another model."""
        path = self.run / "settings.json"
        wanted = json.loads(json.dumps({**settings, "--scale": self.scale}))
        if not path.exists():
            with replacing(path) as scratch:
                scratch.write_text(json.dumps(wanted, indent=1))
        started = json.loads(path.read_text())
        if changed := [key for key in wanted if started.get(key) != wanted[key]]:
            raise InvalidArgumentError(
                f"{self.run} holds a run with another {changed[0]}; choose a new run folder"
            )

    def autocast(self) -> torch.autocast:
        """bf16 where the hardware has it: about three times as fast, on a CPU too."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._fast_bf16)

    def feed(self, draw: Callable[[int], loading.B], rows: int) -> Iterator[loading.B]:
        """Return endless batches on the device, each of `rows` times the scale."""
        return loading.feed(partial(draw, rows * self.scale), self.device, self.loaders)

    def cached(self, name: str, make: Callable[[], T]) -> T:
        path = self.run / f"{name}.pt"
        if not path.exists():
            with replacing(path) as scratch:
                torch.save(make(), scratch)
        return cast(T, torch.load(path, mmap=True))

    def fit(
        self,
        phase: str,
        share: float,
        modules: Sequence[nn.Module],
        optimisers: Sequence[Optimizer],
        step: Callable[[], Losses],
    ) -> None:
        """Call `step` for this phase's `share` of the budget."""
        path = self.run / f"{phase}.pt"
        peak_rates = [(g, g["lr"]) for o in optimisers for g in o.param_groups]
        parts: list[nn.Module | Optimizer] = [*modules, *optimisers]
        steps, elapsed_s, progress = 0, 0.0, 0.0
        if path.exists():
            saved = torch.load(path, map_location=self.device)
            for part, state in zip(parts, saved["parts"], strict=True):
                part.load_state_dict(state)
            steps, elapsed_s = saved["steps"], saved["elapsed_s"]
            progress = 1.0 if saved["finished"] else self.budget.progress(share, steps, elapsed_s)
            # Loading replaces the groups that the schedule writes to.
            groups = (g for o in optimisers for g in o.param_groups)
            peak_rates = [(g, rate) for g, (_, rate) in zip(groups, peak_rates, strict=True)]
            log.info("%s: resumed at step %d", phase, steps)
        torch.manual_seed(self.seed + steps)
        for module in modules:
            module.train()
        recent: defaultdict[str, list[Tensor]] = defaultdict(list)
        saved_at_s = elapsed_s
        while progress < 1:
            started, self.progress = time.monotonic(), progress
            for group, rate in peak_rates:
                group["lr"] = rate * _schedule(progress)
            for name, value in step().items():
                recent[name].append(value.detach())
            steps += 1
            elapsed_s += time.monotonic() - started
            progress = self.budget.progress(share, steps, elapsed_s)
            if steps == 1 or progress >= 1 or elapsed_s - saved_at_s >= SAVE_EVERY_S:
                with replacing(path) as scratch:
                    states = [part.state_dict() for part in parts]
                    counters = {"steps": steps, "elapsed_s": elapsed_s, "finished": progress >= 1}
                    torch.save({"parts": states, **counters}, scratch)
                self._report(phase, steps, progress, recent)
                saved_at_s = elapsed_s
                recent.clear()
        for module in modules:
            module.eval()

    def _report(
        self, phase: str, steps: int, progress: float, recent: Mapping[str, list[Tensor]]
    ) -> None:
        losses = {
            name: torch.stack(values).float().mean().item() for name, values in recent.items()
        }
        shown = "  ".join(f"{name} {value:.4g}" for name, value in losses.items())
        log.info("%s %3.0f%% step %d  %s", phase, 100 * min(progress, 1), steps, shown)
        with (self.run / "log.jsonl").open("a") as file:
            print(json.dumps({"phase": phase, "step": steps, **losses}), file=file)


@cache
def has_fast_bf16(device: str) -> bool:
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    return bool(torch.cpu._is_avx512_bf16_supported())


def _schedule(progress: float) -> float:
    """Return a linear warm-up, then a cosine."""
    shape = min(progress / WARM_UP_SHARE, (1 + math.cos(math.pi * progress)) / 2)
    return FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * shape


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.expand_as(values).sum().clamp(min=1)


def adamw(parameters: Iterable[Tensor], rate: float, momentum: float = 0.8) -> AdamW:
    trainable = [parameter for parameter in parameters if parameter.requires_grad]
    return AdamW(trainable, rate, betas=(momentum, 0.99), fused=True)


def optimise(
    optimisers: Optimizer | Sequence[Optimizer],
    loss: Tensor,
    max_norm: float = 10.0,
) -> None:
    """Make one update of these optimisers' parameters alone; a non-finite gradient is skipped."""
    each = [optimisers] if isinstance(optimisers, Optimizer) else optimisers
    parameters = [p for optimiser in each for g in optimiser.param_groups for p in g["params"]]
    for optimiser in each:
        optimiser.zero_grad()
    loss.backward(inputs=parameters)
    norm = nn.utils.clip_grad_norm_(parameters, max_norm)
    if norm.isfinite():
        for optimiser in each:
            optimiser.step()

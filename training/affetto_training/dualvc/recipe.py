"""DualVC: a pitch tracker, the recogniser, both modes of the converter, and then hardening."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, l1_loss, mse_loss, pad, smooth_l1_loss

from affetto_models.pipelines.dualvc.config import SIZES, DualVcConfig
from affetto_models.pipelines.dualvc.model import DualVc
from affetto_models.shared.fastspeech.backbone import SYMBOLS
from affetto_models.shared.streaming import Memory
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.pipelines.dualvc import AHEAD_SAMPLES
from affetto_spec.shared.mel import MEL_CENTRE
from affetto_training.corpus.features import audio_key, load_clips
from affetto_training.discriminators import MelAdversary
from affetto_training.dualvc.batches import Batch, Batches
from affetto_training.dualvc.hardening import harden
from affetto_training.dualvc.predictive import HybridPredictiveCoding
from affetto_training.dualvc.teacher import parallel_targets
from affetto_training.fastspeech.examples import Corpus, prepare
from affetto_training.job import Job
from affetto_training.muon import muon
from affetto_training.pitch import fit_tracker
from affetto_training.trainer import Losses, Trainer, optimise

BATCH, WHOLE_ROWS, PREDICTED_ROWS, JUDGED_ROWS = 20, 8, 3, 2
"""JUDGED_ROWS are of the whole mode. Twice as many of the streaming mode are judged with them."""
# The first frames of an excerpt lack the past that a stream would have.
SETTLING_FRAMES = 4
HARDENING_SHARE = 0.2
INPUT_NOISE, GRADIENT_NOISE = 1.0, 1e-6
WEIGHTS = {
    "phonemes": 0.15,
    "reconstruction": 0.15,
    "mel": 0.6,
    "draft": 0.3,
    "distillation": 0.1,
    "cpc": 0.005,
    "apc": 0.01,
    "adversarial": 0.05,
    "feature_matching": 0.5,
}


def _model(job: Job, corpus: Corpus) -> DualVc:
    """With `--init`, everything is taken over but the voices that this corpus lacks."""
    source = DualVc.load(job.init) if job.init else None
    sizes = source.config.sizes if source else SIZES[job.size or "compact"]
    model = DualVc(DualVcConfig(sizes=sizes, voices=tuple(corpus.inventory.voices)))
    state = model.state_dict()
    if source:
        known = dict(zip(source.config.voices, source.decoder.voices.weight.detach(), strict=True))
        rows = zip(model.config.voices, state["decoder.voices.weight"], strict=True)
        voices = torch.stack([known.get(name, row) for name, row in rows])
        state = source.state_dict() | {"decoder.voices.weight": voices}
    means = corpus.mean_log_f0[list(corpus.inventory.voices.values())]
    model.load_state_dict(state | {"mean_f0_hz": torch.from_numpy(means).exp()})
    return model


def _recognise(
    trainer: Trainer, model: DualVc, head: nn.Module, batch: Batch
) -> tuple[Tensor, Losses]:
    heard = batch.heard_by(model.recogniser)
    with trainer.autocast():
        features = model.recogniser(heard, Memory())
    if not features.requires_grad:  # The recogniser is frozen.
        return features, {}
    logits, wanted = (
        head(features[:, SETTLING_FRAMES:].float()),
        batch.phonemes[:, SETTLING_FRAMES:],
    )
    return features, {"phonemes": cross_entropy(logits.flatten(0, 1), wanted.flatten())}


def _convert(model: DualVc, features: Tensor, batch: Batch, twice: int) -> tuple[Tensor, ...]:
    """Return Z, draft, mel and wanted mel. After the streaming rows come the first `twice`
    of them again, whole.
    """
    encoder, decoder, lag = model.encoder, model.decoder, model.lag_frames("whole")

    def both(x: Tensor) -> Tensor:
        late = torch.cat([x[:twice, :1].expand(-1, lag, *x.shape[2:]), x[:twice]], dim=1)
        return torch.cat([x, late[:, :-lag]])

    streaming = encoder.convolve(features, "streaming", Memory())
    whole = encoder.convolve(features[:twice], "whole", Memory())
    z = encoder(torch.cat([streaming, whole]), Memory())
    streaming = decoder.convolve(z[:-twice], batch.voice, "streaming", Memory())
    whole = decoder.convolve(z[-twice:], batch.voice[:twice], "whole", Memory())
    x, draft = decoder(torch.cat([streaming, whole]), both(batch.f0_hz))
    wanted = both(batch.mel)
    # Given the true frame alone, noise or not, it would learn to copy it, and drift when served.
    known = draft.detach().lerp(wanted, torch.rand_like(draft[:, :1, :1]).square() / 2)
    noisy = known + INPUT_NOISE * torch.randn_like(known[0])
    previous = pad(noisy[:, :-1], (0, 0, 1, 0), value=MEL_CENTRE)
    return z, draft, decoder.autoregression.forced(x, draft, previous), wanted


def _fit_converter(
    trainer: Trainer,
    phase: str,
    share: float,
    rate: float,
    model: DualVc,
    helpers: nn.ModuleDict,
    batches: Batches,
) -> None:
    parts = nn.ModuleList([model.recogniser, model.encoder, model.decoder, helpers])
    adversary = MelAdversary(trainer)
    optimisers = muon(parts, rate)
    lag, feed = model.encoder.lag["whole"], trainer.feed(batches.draw, BATCH)
    twice, predicted, judged = (
        n * trainer.scale for n in (WHOLE_ROWS, PREDICTED_ROWS, JUDGED_ROWS)
    )

    def step() -> Losses:
        batch = next(feed)
        features, recognition = _recognise(trainer, model, helpers["phonemes"], batch)
        with trainer.autocast():
            z, *frames = _convert(model, features, batch, twice)
        draft, mel, wanted = (x[:, SETTLING_FRAMES:] for x in frames)
        z = z.float()
        losses = {
            **recognition,
            "reconstruction": mse_loss(mel, wanted),
            "mel": l1_loss(mel, wanted),
            "draft": l1_loss(draft, wanted),
            "distillation": smooth_l1_loss(z[:twice, :-lag], z[-twice:, lag:].detach()),
            **helpers["predictive"](z[:predicted]),
        }
        if phase == "adversarial":
            rows = slice(len(features) - 2 * judged, len(features) + judged)
            losses |= adversary.adversarial_losses(wanted[rows], mel[rows])
        weighted = [WEIGHTS[name] * loss for name, loss in losses.items() if name in WEIGHTS]
        optimise(optimisers, torch.stack(weighted).sum(), max_norm=1.0)
        return losses

    trainer.fit(phase, share, [parts, adversary.patches], [*optimisers, adversary.optimiser], step)


def _fit_recogniser(trainer: Trainer, model: DualVc, head: nn.Module, batches: Batches) -> None:
    parts = nn.ModuleList([model.recogniser, head])
    optimisers, feed = muon(parts, 3e-3), trainer.feed(batches.draw, BATCH)

    def step() -> Losses:
        _, losses = _recognise(trainer, model, head, next(feed))
        optimise(optimisers, losses["phonemes"], max_norm=1.0)
        return losses

    trainer.fit("recogniser", 0.11, [parts], optimisers, step)


def _only_harden(job: Job, trainer: Trainer) -> None:
    if not job.init:
        raise InvalidArgumentError("--harden needs --init, the checkpoint that is to be hardened")
    recordings, model = job.recordings(), DualVc.load(job.init).to(trainer.device)
    trainer.claim({"corpus": audio_key(recordings), "--harden": True} | job.starting_weights())
    harden(trainer, 1.0, model, load_clips(recordings))
    model.save(job.checkpoint)


def train(job: Job, trainer: Trainer) -> None:
    """With `--init`, the parts that listen, which know no voice, stay as they are."""
    job.take("size", "scale", "init", "harden")
    if job.harden:
        _only_harden(job, trainer)
        return
    recordings = job.recordings()
    corpus = prepare(recordings)
    model = _model(job, corpus).to(trainer.device)
    trainer.claim(
        {"corpus": audio_key(recordings), "size": model.config.model_dump()}
        | job.starting_weights()
    )
    batches = Batches(corpus, parallel_targets(trainer, corpus))
    width = model.config.sizes.bottleneck
    helpers = nn.ModuleDict(
        {"phonemes": nn.Linear(width, SYMBOLS), "predictive": HybridPredictiveCoding(width)}
    ).to(trainer.device)
    if job.init:
        nn.ModuleList([model.recogniser, helpers["phonemes"]]).requires_grad_(False)
    else:
        fit_tracker(trainer, 0.04, model.tracker, corpus, AHEAD_SAMPLES)
        _fit_recogniser(trainer, model, helpers["phonemes"], batches)
    for parameter in model.decoder.autoregression.parameters():
        parameter.register_hook(lambda grad: grad + GRADIENT_NOISE * torch.randn_like(grad))
    share = 1.0 if job.init else 0.85 - HARDENING_SHARE
    _fit_converter(trainer, "converter", 0.6 * share, 2e-3, model, helpers, batches)
    _fit_converter(trainer, "adversarial", 0.4 * share, 5e-4, model, helpers, batches)
    if not job.init:
        harden(trainer, HARDENING_SHARE, model, [example.clip for example in corpus.examples])
    model.save(job.checkpoint)

"""DiffEmotionVC's losses: rebuild excerpts, often from the content of a take in another emotion."""

import math

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from affetto_models.pipelines.diff_emotion_vc.diffusion import RESIDUAL_SCALE
from affetto_models.pipelines.diff_emotion_vc.model import DiffEmotionVc
from affetto_models.shared.fastspeech.backbone import PITCH_UNIT
from affetto_spec.shared.mel import BANDS
from affetto_training.diff_emotion_vc.batches import Batches, Sources
from affetto_training.diff_emotion_vc.losses import Heads, melody_error, orthogonality
from affetto_training.discriminators import MelAdversary
from affetto_training.fastspeech.examples import Corpus
from affetto_training.trainer import Losses, masked_mean

PLAIN_ROWS, TWINNED_ROWS, JUDGED_ROWS = 8, 12, 4
BATCH = PLAIN_ROWS + TWINNED_ROWS
NAMED_SHARE, VOICE_NOISE = 0.3, 0.02


class Objective:
    def __init__(
        self, model: DiffEmotionVc, corpus: Corpus, batches: Batches, adversary: MelAdversary
    ) -> None:
        self._model, self._batches, self._adversary = model, batches, adversary
        speakers, emotions = len(corpus.inventory.speakers), len(corpus.inventory.emotions)
        self.heads = Heads(model.config.sizes.width, speakers, emotions)
        self._mean_mel = model.stretches.new_tensor(corpus.mean_mel)

    def __call__(self, judged: bool) -> Losses:
        model, sources = self._model, self._batches.sources(PLAIN_ROWS, TWINNED_ROWS)
        labels = torch.cat([sources.emotion, self._batches.emotions(JUDGED_ROWS)])
        references = self._batches.references(labels)
        emotion = model.emotion_encoder(references.features, references.mask)
        # A named emotion is the utterance's token alone.
        named = torch.rand_like(labels.float()) < NAMED_SHARE
        lengths = 1 + references.mask.sum(dim=(1, 2)).long() * ~named
        content = model.content_encoder(sources.content)
        voice = model.speaker_encoder(sources.voice + VOICE_NOISE * torch.randn_like(sources.voice))
        height = model.melody.height(emotion[:, 0]).float()

        fused = model.fuse(content, emotion[:BATCH], lengths[:BATCH], voice)
        hidden, draft = model.drafter(fused, sources.f0_hz, sources.mask)
        mean_mel = self._mean_mel[sources.speaker, None]
        rebuilt = draft + mean_mel
        missed = model.missed(sources.mel, rebuilt.detach())
        detail = sources.mel - rebuilt - missed
        contour = model.melody(sources.given_contour, emotion[:BATCH, :1], sources.mask)
        off_tune = melody_error(contour, sources.contour, sources.voiced)
        losses = {
            "draft": masked_mean((sources.mel - rebuilt).abs(), sources.mask),
            "diffusion": self._diffusion(detail, hidden, draft, sources.mask),
            "orthogonality": orthogonality(content.mean(dim=1), emotion[:BATCH, 0], voice[:, 0]),
            "height": mse_loss(height, references.height),
            "melody": masked_mean(off_tune, sources.given_emotion == 0),
            **self.heads(voice[:, 0], sources.speaker, emotion[:, 0], labels),
        }
        if not judged:
            return losses
        own = (x[:JUDGED_ROWS].detach() for x in (content, voice, mean_mel + missed))
        wanted = (x[BATCH:].detach() for x in (emotion, lengths, height))
        return {**losses, **self._judge(sources, *own, *wanted)}

    def _diffusion(self, *tensors: Tensor) -> Tensor:
        """This uses the plain rows alone, since a parallel take's timing is never exact, and the
        denoiser would blur.
        """
        detail, hidden, draft, mask = (x[:PLAIN_ROWS] for x in tensors)
        x_0, denoiser = detail.detach() / RESIDUAL_SCALE, self._model.denoiser
        angle = (0.1 + 0.9 * torch.rand_like(x_0[:, :1, :1])) * math.pi / 2
        x_t = angle.cos() * x_0 + angle.sin() * torch.randn_like(x_0)
        error = (denoiser(x_t, angle, denoiser.condition(hidden, draft), mask) - x_0) / angle.sin()
        return masked_mean(error.square(), mask)

    def _judge(self, sources: Sources, *parts: Tensor) -> Losses:
        """Return the adversary's losses on the detail that is sampled in another emotion."""
        model, (content, voice, kept, emotion, lengths, height) = self._model, parts
        real, mask, f0_hz = (x[:JUDGED_ROWS] for x in (sources.mel, sources.mask, sources.f0_hz))
        with torch.no_grad():
            fused = model.fuse(content, emotion, lengths, voice)
            hidden, draft = model.drafter(fused, f0_hz * (height * PITCH_UNIT).exp(), mask)
        detail = self._sample(model.denoiser.condition(hidden, draft), mask)
        sampled = kept + draft + RESIDUAL_SCALE * detail
        sound = self._adversary.adversarial_losses(real, sampled * mask + real * (1 - mask))
        del sound["feature_matching"]  # The recording has another pitch, so nothing lines up.
        return sound

    def _sample(self, condition: Tensor, mask: Tensor) -> Tensor:
        """Take the two steps that the server takes by default."""
        noise = torch.randn(*condition.shape[:2], BANDS, device=condition.device)
        angles = noise.new_tensor([[2, 1], [1, 0]]).expand(len(noise), -1, -1) * math.pi / 4
        return self._model.denoiser.sample(noise, angles, condition, mask)

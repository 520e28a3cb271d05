"""DiffEmotionVC's losses: rebuild excerpts from their parts, and recast some in other emotions."""

import math

import torch
from torch import Tensor
from torch.nn.functional import mse_loss, one_hot

from affetto_models.pipelines.diff_emotion_vc.diffusion import RESIDUAL_SCALE
from affetto_models.pipelines.diff_emotion_vc.model import NUANCE, DiffEmotionVc
from affetto_models.shared.fastspeech.backbone import PITCH_UNIT
from affetto_spec.shared.mel import BANDS
from affetto_training.diff_emotion_vc.batches import Batches, Sources
from affetto_training.diff_emotion_vc.critic import EmotionCritic
from affetto_training.diff_emotion_vc.losses import Heads, orthogonality
from affetto_training.discriminators import MelAdversary
from affetto_training.fastspeech.examples import Corpus
from affetto_training.trainer import Losses, masked_mean

PLAIN_ROWS, TWINNED_ROWS, JUDGED_ROWS = 8, 6, 4
BATCH = PLAIN_ROWS + TWINNED_ROWS
NAMED_SHARE, STRENGTH, VOICE_NOISE = 0.3, 1.15, 0.02


class Objective:
    def __init__(
        self,
        model: DiffEmotionVc,
        corpus: Corpus,
        batches: Batches,
        critic: EmotionCritic,
        adversary: MelAdversary,
    ) -> None:
        self._model, self._batches, self._critic = model, batches, critic
        self._adversary, inventory = adversary, corpus.inventory
        self.heads = Heads(
            model.config.sizes.width, len(inventory.speakers), len(inventory.emotions)
        )
        self._mean_log_f0 = critic.mean_mel.new_tensor(corpus.mean_log_f0)

    def __call__(self, recast: bool) -> tuple[Losses, Losses]:
        """Return the losses that the recipe is to weight, and the critic's, which come weighted."""
        model, sources = self._model, self._batches.sources(PLAIN_ROWS, TWINNED_ROWS)
        speech = sources.speech
        labels = torch.cat([speech.emotion, self._batches.emotions(PLAIN_ROWS)])
        references = self._batches.references(labels)
        emotion = model.emotion_encoder(references.features, references.mask)
        # A named emotion is the utterance's token alone.
        named = torch.rand_like(labels.float()) < NAMED_SHARE
        lengths = 1 + references.mask.sum(dim=(1, 2)).long() * ~named
        content = model.content_encoder(sources.content)
        voice = model.speaker_encoder(sources.voice + VOICE_NOISE * torch.randn_like(sources.voice))
        height = model.melody.height(emotion[:, 0]).float()

        fused = model.fuse(content, emotion[:BATCH], lengths[:BATCH], voice)
        hidden, draft = model.drafter(fused, speech.f0_hz, speech.mask)
        rebuilt = draft + self._critic.mean_mel[speech.speaker, None]
        missed = model.missed(speech.mel, rebuilt.detach())
        losses = {
            "draft": masked_mean((speech.mel - rebuilt).abs(), speech.mask),
            "diffusion": self._diffusion(speech.mel - rebuilt - missed, hidden, draft, speech.mask),
            "orthogonality": orthogonality(content.mean(dim=1), emotion[:BATCH, 0], voice[:, 0]),
            "height": mse_loss(height, references.height),
            **self.heads(voice[:, 0], speech.speaker, emotion[:, 0], labels),
        }
        if not recast:
            return losses, {}
        plain = (x[:PLAIN_ROWS] for x in (content, voice, missed))
        wanted = (x[BATCH:].detach() for x in (emotion, lengths, height, labels))
        sound, emotion_losses = self._recast(sources, *plain, *wanted)
        return {**losses, **sound}, emotion_losses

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

    def _recast(self, sources: Sources, *parts: Tensor) -> tuple[Losses, Losses]:
        """Return the adversary's losses on the sampled detail, and the critic's on the draft."""
        model, (content, voice, missed, emotion, lengths, height, labels) = self._model, parts
        speech, contour = sources.speech.head(PLAIN_ROWS), sources.contour[:PLAIN_ROWS]
        # The encoder knows these references. A stranger's will have some of another emotion.
        emotion = emotion.lerp(emotion.roll(1, 0), NUANCE * torch.rand_like(emotion[:, :1, :1]))
        log_f0 = model.melody(contour, emotion[:, :1], speech.mask)
        log_f0 = log_f0 + self._mean_log_f0[speech.speaker, None] + height * PITCH_UNIT
        fused = model.fuse(content, emotion, lengths, voice)
        hidden, draft = model.drafter(fused, log_f0.detach().exp(), speech.mask)
        mel = draft + self._critic.mean_mel[speech.speaker, None] + missed
        real, mask = speech.mel[:JUDGED_ROWS], speech.mask[:JUDGED_ROWS]
        condition = model.denoiser.condition(*(x[:JUDGED_ROWS].detach() for x in (hidden, draft)))
        sampled = mel[:JUDGED_ROWS].detach() + RESIDUAL_SCALE * self._sample(condition, mask)
        sound = self._adversary.adversarial_losses(real, sampled * mask + real * (1 - mask))
        del sound["feature_matching"]  # The recording has another pitch, so nothing lines up.
        mixture = STRENGTH * one_hot(labels, len(self._critic.shifts)) * (labels > 0)[:, None]
        return sound, self._critic.losses(speech, mel, log_f0, mixture, outright=True)

    def _sample(self, condition: Tensor, mask: Tensor) -> Tensor:
        """Take the two steps that the server takes by default."""
        noise = torch.randn(*condition.shape[:2], BANDS, device=condition.device)
        angles = noise.new_tensor([[2, 1], [1, 0]]).expand(len(noise), -1, -1) * math.pi / 4
        return self._model.denoiser.sample(noise, angles, condition, mask)

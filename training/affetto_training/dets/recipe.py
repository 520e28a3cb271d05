"""The DETS recipe: take over a Piper voice, then train both diffusion generators against it."""

import logging
import random

import torch

from affetto_frontend.text.phonemizer import Phonemizer
from affetto_frontend.text.symbols import Alphabet
from affetto_models.pipelines.dets.config import DetsConfig
from affetto_models.pipelines.dets.model import Dets, taken_over
from affetto_models.pipelines.dets.piper_voice import find_voice
from affetto_models.pipelines.dets.piper_weights import PiperWeights
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import sha256_of
from affetto_training.dets.decoder import fit_decoder
from affetto_training.dets.durations import fit_durations, match_spread
from affetto_training.dets.low_rank import slim
from affetto_training.dets.teacher import Teacher
from affetto_training.job import Job
from affetto_training.prompts import read_prompts
from affetto_training.trainer import Trainer

log = logging.getLogger(__name__)

DEFAULT_VOICE = "en_US-ljspeech-medium"
DURATION_SENTENCES_PER_MINUTE = 300
SPEECH_SENTENCES_PER_MINUTE = 24
SPREAD_SENTENCES = 200


def train(job: Job, trainer: Trainer) -> None:
    job.take("voice", "speaker")
    prompts = [prompt for corpus in job.corpora for prompt in read_prompts(corpus)]
    voice = find_voice(job.voice or DEFAULT_VOICE, job.speaker or 0)
    corpus = list(map(sha256_of, job.corpora))
    trainer.claim({"voice": sha256_of(voice.graph), "speaker": voice.speaker, "corpus": corpus})
    weights = PiperWeights(voice.graph, voice.speaker)
    model = Dets(
        DetsConfig(
            voice=voice.config,
            encoder=weights.encoder_config(),
            flow=weights.flow_config(),
            decoder=weights.decoder_config(),
            base=voice.hub,
        )
    )
    model.load_state_dict(model.state_dict() | taken_over(weights))
    with torch.no_grad():
        # Start near zero: at the default scale the new layers swamp what was taken over.
        quiet = (model.decoder.noisy, model.durations.out)
        for parameter in (p for layer in quiet for p in layer.parameters()):
            parameter.mul_(0.005)
    model.to(trainer.device)

    random.Random(trainer.seed).shuffle(prompts)
    phonemizer = Phonemizer(Alphabet(voice.config.espeak_voice, voice.config.phoneme_ids))

    def sentences(per_minute: int) -> list[list[int]]:
        found: list[list[int]] = []
        for prompt in prompts[: max(int(per_minute * trainer.budget.minutes), 1)]:
            try:
                found += (segment.ids for segment in phonemizer.segments(prompt))
            except InvalidArgumentError as error:
                log.warning("skipped %r: %s", prompt[:60], error)
        if not found:
            raise InvalidArgumentError("the corpus has no sentence that this voice can speak")
        return found

    teacher = Teacher(voice, trainer.seed)
    speech = trainer.cached(
        "teacher_speech", lambda: teacher.speech(sentences(SPEECH_SENTENCES_PER_MINUTE))
    )
    fit_decoder(trainer, model, speech, 0.37, adversarial=False)
    fit_decoder(trainer, model, speech, 0.18, adversarial=True)
    durations = trainer.cached(
        "teacher_durations", lambda: teacher.durations(sentences(DURATION_SENTENCES_PER_MINUTE))
    )
    fit_durations(trainer, model, durations, 0.45)
    some = sentences(SPEECH_SENTENCES_PER_MINUTE)[:SPREAD_SENTENCES]
    match_spread(model.cpu(), teacher.durations(some * 2))
    slim(model, some).save(job.checkpoint)

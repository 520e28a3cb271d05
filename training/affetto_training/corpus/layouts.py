"""Listing a corpus: our manifest, the teacher's folder, or four corpora as they are published."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import read_text
from affetto_spec.tables import read_table
from affetto_training.corpus.lessons import Lesson, audio_of, lessons_in

NEUTRAL = "neutral"
CREMA_EMOTIONS = {
    "ANG": "angry",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happy",
    "NEU": NEUTRAL,
    "SAD": "sad",
}
CREMA_SENTENCES = {
    "IEO": "It's eleven o'clock.",
    "TIE": "That is exactly what happened.",
    "IOM": "I'm on my way to the meeting.",
    "IWW": "I wonder what this is about.",
    "TAI": "The airplane is almost full.",
    "MTI": "Maybe tomorrow it will be cold.",
    "IWL": "I would like a new alarm clock.",
    "ITH": "I think I have a doctor's appointment.",
    "DFA": "Don't forget a jacket.",
    "ITS": "I think I've seen this before.",
    "TSI": "The surface is slick.",
    "WSI": "We'll stop in a couple of minutes.",
}
ESD_LAST_MANDARIN_SPEAKER = 10


@dataclass(frozen=True)
class Recording:
    path: Path
    speaker: str
    text: str
    emotion: str = NEUTRAL
    heard_as: str = ""
    """This is what listeners took the emotion for, where they were asked; ties are joined by `+`.
    """
    language: str = "en"
    split: str = "train"
    intensity: str = ""
    """This is `low` or `high`, where an actor was asked for one."""
    lesson: Path | None = None
    """This is the teacher's own timing and pitch, where it is the speaker."""
    strength: float | None = None
    """How strongly the teacher played the emotion; 1 is usual."""

    @property
    def convincing(self) -> bool:
        """False where listeners were asked, and heard another emotion than the one acted."""
        return not self.heard_as or self.emotion in self.heard_as.split("+")


def list_corpus(path: Path, split: str = "train") -> list[Recording]:
    if not path.exists():
        raise InvalidArgumentError(f"corpus {path} does not exist")
    path = path.resolve()
    for reader in (_manifest, _taught, _ljspeech, _librispeech, _crema_d, _esd):
        if recordings := list(reader(path)):
            break
    else:
        raise InvalidArgumentError(
            f"{path} has no recordings in a manifest.tsv, from `affetto teach`, nor in the "
            "layout of LJ Speech, LibriSpeech, CREMA-D or ESD"
        )
    if not (chosen := [recording for recording in recordings if recording.split == split]):
        raise InvalidArgumentError(f"{path} has no recordings whose split is {split}")
    if missing := [recording.path for recording in chosen if not recording.path.is_file()]:
        raise InvalidArgumentError(f"{len(missing)} recordings are missing, such as {missing[0]}")
    return chosen


def _manifest(path: Path) -> Iterator[Recording]:
    file = next(path.glob("manifest.[ct]sv"), path)
    if not file.is_file():
        return
    for cells in read_table(file, ("path", "text")):
        labels = ("emotion", "heard_as", "language", "split", "intensity")
        given: dict[str, Any] = {name: cells[name].lower() for name in labels if name in cells}
        yield Recording(
            file.parent / cells["path"].replace("\\", "/"),
            cells.get("speaker", file.parent.name),
            cells["text"],
            **given,
        )


def _taught(root: Path) -> Iterator[Recording]:
    for path in lessons_in(root):
        if (audio := audio_of(path)).is_file():
            lesson = Lesson.read(path)
            labels = {n: getattr(lesson, n) for n in ("emotion", "language", "split", "strength")}
            yield Recording(audio, lesson.voice, lesson.text, lesson=path, **labels)


def _ljspeech(root: Path) -> Iterator[Recording]:
    if (file := root / "metadata.csv").is_file():
        for number, line in enumerate(read_text(file).splitlines(), 1):
            if fields := [field.strip() for field in line.split("|") if field.strip()]:
                if len(fields) < 2:
                    raise InvalidArgumentError(f"{file} line {number} is not `name|text`")
                name = fields[0].removesuffix(".wav")
                yield Recording(root / "wavs" / f"{name}.wav", root.name, fields[-1])


def _librispeech(root: Path) -> Iterator[Recording]:
    for file in sorted(root.rglob("*.trans.txt")):
        for line in filter(str.strip, read_text(file).splitlines()):
            name, _, text = line.partition(" ")
            yield Recording(file.parent / f"{name}.flac", name.partition("-")[0], text)


def _crema_d(root: Path) -> Iterator[Recording]:
    for file in sorted(root.rglob("????_???_???_*.wav")):
        actor, sentence, emotion = file.stem.split("_")[:3]
        if sentence in CREMA_SENTENCES and emotion in CREMA_EMOTIONS:
            yield Recording(file, actor, CREMA_SENTENCES[sentence], CREMA_EMOTIONS[emotion])


def _esd(root: Path) -> Iterator[Recording]:
    """Only the English speakers are listed."""
    for file in sorted(root.rglob("00[0-9][0-9].txt")):
        if int(file.stem) > ESD_LAST_MANDARIN_SPEAKER:
            # The speakers' transcripts were published in several encodings.
            lines = str(charset_normalizer.from_path(file).best()).splitlines()
            rows = [line.strip().split("\t") for line in lines]
            texts = {row[0]: row[1] for row in rows if len(row) > 1}
            for wave in sorted(file.parent.rglob("*.wav")):
                if wave.stem in texts:
                    emotion = wave.relative_to(file.parent).parts[0].lower()
                    yield Recording(wave, file.stem, texts[wave.stem], emotion)

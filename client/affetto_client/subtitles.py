"""Word timestamps as SRT or WebVTT."""

import html
from collections.abc import Iterator, Sequence
from pathlib import Path

from affetto_client.text.sentences import ENDS_SENTENCE
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.files import check_writable
from affetto_spec.wire import Word

MAX_CUE_CHARACTERS, MAX_GAP_S = 42, 0.6


def check_subtitles(path: Path) -> None:
    if path.suffix.lower() not in (".srt", ".vtt"):
        raise InvalidArgumentError(f"{path} must end in .srt or .vtt")
    check_writable(path)


def _cues(words: Sequence[Word]) -> Iterator[list[Word]]:
    cue: list[Word] = []
    for word in (word for word in words if word["text"]):
        if cue and (
            word.get("starts_line")
            or sum(len(w["text"]) + 1 for w in cue) + len(word["text"]) > MAX_CUE_CHARACTERS
            or word["start_s"] - cue[-1]["end_s"] > MAX_GAP_S
            or (ENDS_SENTENCE.search(cue[-1]["text"]) and word["start_s"] - cue[-1]["end_s"] > 0.2)
        ):
            yield cue
            cue = []
        cue.append(word)
    if cue:
        yield cue


def _clock(seconds: float, mark: str) -> str:
    ms = round(seconds * 1000)
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"


def subtitles(words: Sequence[Word], webvtt: bool) -> str:
    blocks = ["WEBVTT"] if webvtt else []
    for number, cue in enumerate(_cues(words), 1):
        start, end = (
            _clock(s, "." if webvtt else ",") for s in (cue[0]["start_s"], cue[-1]["end_s"])
        )
        text = " ".join(word["text"] for word in cue)
        # SRT has no escapes, so a word joiner keeps players from reading a tag or a time.
        plain = text.replace("<", "<\u2060").replace("{", "{\u2060").replace("-->", "--\u2060>")
        blocks.append(
            f"{number}\n{start} --> {end}\n{html.escape(text, False) if webvtt else plain}"
        )
    return "\n\n".join(blocks) + "\n"

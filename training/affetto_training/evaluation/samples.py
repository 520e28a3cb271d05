"""A page on which a person can listen to every voice and emotion, beside the peers."""

from collections.abc import Mapping
from html import escape
from pathlib import Path

from affetto_client import Audio
from affetto_spec.files import replacing

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Affetto samples</title>
<style>
  body {{ font: 16px system-ui, sans-serif; margin: 2rem }}
  th {{ text-align: left; padding: 0.3rem 0.6rem }}
  audio {{ width: 11rem }}
</style>
<h1>Affetto samples</h1>
<p>Every clip says: <q>{text}</q></p>
<table>
{rows}
</table>
</html>
"""


def write_samples(folder: Path, text: str, clips: Mapping[str, Mapping[str, Audio]]) -> None:
    """`clips` are by voice and then by emotion. Their levels are kept, and nothing is lossy."""
    emotions = list(dict.fromkeys(emotion for row in clips.values() for emotion in row))
    lines = ["<tr><td>" + "".join(f"<th>{escape(emotion)}" for emotion in emotions)]
    for number, (voice, row) in enumerate(clips.items()):
        cells = [f"<tr><th>{escape(voice)}"]
        for column, emotion in enumerate(emotions):
            cells.append("<td>")
            if emotion in row:
                row[emotion].save(path := folder / f"{number}-{column}.flac")
                label = escape(f"{voice}, {emotion}")
                cells.append(f'<audio controls src="{path.name}" aria-label="{label}"></audio>')
        lines.append("".join(cells))
    with replacing(folder / "index.html") as scratch:
        scratch.write_text(PAGE.format(text=escape(text), rows="\n".join(lines)), "utf-8")

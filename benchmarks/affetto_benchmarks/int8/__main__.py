"""Print what int8 costs a model: `python -m affetto_benchmarks.int8 MODEL [--corpus FOLDER]`."""

import argparse
import csv
import time
from pathlib import Path

import numpy as np

from affetto_benchmarks.int8.rehearsal import answer, answer_live, local_runner
from affetto_client import Audio
from affetto_spec.arrays import Samples
from affetto_spec.capabilities import LIVE
from affetto_spec.manifest import Precision
from affetto_spec.pipelines import PIPELINES
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_training.evaluation.judges import Judges
from affetto_training.prompts import HELD_OUT, read_prompts

CASES, LONGEST_S = 50, 10.0
OPENING_WINDOWS, SHORT_CHUNK_SAMPLES = (16, 128, 512), 512


def _recordings(corpus: Path) -> list[tuple[str, str | Samples]]:
    """Return the first English recordings of the test split that are read, and not acted."""
    with (corpus / "manifest.tsv").open() as file:
        rows = [
            row
            for row in csv.DictReader(file, delimiter="\t")
            if row["split"] == "test"
            and row["path"].startswith("librispeech")
            and float(row["seconds"]) < LONGEST_S
        ]
    files = [(row["text"], (corpus / row["path"]).read_bytes()) for row in rows[:CASES]]
    return [(text, Audio.decode(x, SAMPLE_RATE, "it", LONGEST_S + 1).samples) for text, x in files]


def _under_db(ours: Audio, whole: Audio) -> float:
    error = np.square(ours.samples - whole.samples, dtype=float).sum()
    return float(10 * np.log10(np.square(whole.samples).sum() / (error + 1e-20)))


def _score(
    model: str, precision: Precision, cases: list[tuple[str, str | Samples]], live: bool
) -> dict[str, float]:
    with local_runner(model, precision) as runner:

        def run(case: int, in_pieces: bool = False) -> Audio:
            given = cases[case][1]
            if live and not isinstance(given, str):
                chunk_samples = SHORT_CHUNK_SAMPLES if in_pieces else len(given)
                return answer_live(runner, case, given, chunk_samples)
            return answer(runner, case, given, OPENING_WINDOWS[0 if in_pieces else -1 :])

        run(0)
        started_s, clips = time.process_time(), list(map(run, range(len(cases))))
        cpu_s = time.process_time() - started_s
        row = {"cpu_ms_per_s": 1000 * cpu_s / sum(clip.seconds for clip in clips)}
        if precision == "int8" and (live or PIPELINES[model].task == "speech"):
            row["worst_streamed_db"] = min(_under_db(run(i, True), x) for i, x in enumerate(clips))
    judges, texts = Judges(), [text for text, _ in cases]
    return row | {"distill_mos": judges.distill_mos(clips), "wer": judges.wer_percent(texts, clips)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=PIPELINES)
    parser.add_argument("--corpus", type=Path, help="a converter's recordings")
    arguments = parser.parse_args()
    pipeline = PIPELINES[arguments.model]
    if pipeline.task == "speech":
        cases: list[tuple[str, str | Samples]] = [(text, text) for text in read_prompts(HELD_OUT)]
    elif arguments.corpus:
        cases = _recordings(arguments.corpus)
    else:
        parser.error(f"{pipeline.name} needs --corpus")
    for precision in ("fp32", "int8"):
        row = _score(pipeline.name, precision, cases, LIVE in pipeline.inputs)
        print(precision, len(cases), *(f"{name} {value:.3f}" for name, value in row.items()))


if __name__ == "__main__":
    main()

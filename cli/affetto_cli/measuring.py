"""`affetto check` and `affetto evaluate`."""

import json
import tempfile
from argparse import Namespace
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from affetto_cli.targets import chosen_server, connection_to, private_server
from affetto_spec.errors import AffettoError, InvalidArgumentError
from affetto_spec.files import check_writable, replacing
from affetto_spec.languages import code_of
from affetto_spec.pipelines import PIPELINES, SPEAKING

if TYPE_CHECKING:
    from affetto_benchmarks.peers import Peer


def check(arguments: Namespace) -> None:
    """Test a deployment: its answers must be those of a private server on this machine's CPU."""
    from affetto_benchmarks.check import check
    from affetto_client import Client

    check_outputs(arguments.json)
    if arguments.repository and arguments.checkpoint:
        raise InvalidArgumentError("--repository and --checkpoint both name the weights; give one")
    with Client(**connection_to(arguments)) as deployed:
        models = deployed.voices()["models"]
        int8 = any(entry.get("precision") == "int8" for entry in models.values())
        weights = list(models), arguments.checkpoint, arguments.repository
        with (
            private_server(
                *weights, None, arguments.voice_folder, "int8" if int8 else "fp32"
            ) as target,
            Client(**target.connection) as reference,
        ):
            report = check(deployed, reference)
    publish(report, arguments.json)
    if failed := [name for name, row in report["rows"].items() if row["failed"]]:
        raise AffettoError(f"{len(failed)} checks failed, the first on {failed[0]}")


def evaluate(arguments: Namespace) -> None:
    """Score what the server returns."""
    from affetto_training.evaluation.judges import Judges
    from affetto_training.evaluation.plans import Subject, plan_for
    from affetto_training.evaluation.speech import score_speech
    from affetto_training.prompts import DEVELOPMENT, HELD_OUT, read_prompts

    options = "corpus", "panel", "noise", "dev", "voices", "figure", "sentences", "samples"
    given = {name for name in (*options, "language", "piper", "kokoro") if vars(arguments)[name]}
    if arguments.clones:
        return _evaluate_clones(arguments, given)
    if arguments.language:
        return _evaluate_language(arguments, given)
    if arguments.model not in PIPELINES:
        return _evaluate_vocoder(arguments, given)
    plan, peers = plan_for(arguments.model, given), prepared_peers(arguments)
    check_outputs(arguments.figure)
    if arguments.samples:
        arguments.samples.mkdir(parents=True, exist_ok=True)
    split, usual = ("dev", DEVELOPMENT) if arguments.dev else ("test", HELD_OUT)
    sentences, judges = read_prompts(arguments.sentences or usual), Judges()
    with chosen_server(arguments, [arguments.model]) as target:
        if arguments.samples:
            _write_samples(arguments, target.connection, sentences[0], peers)
        subject = arguments.model, sentences, arguments.corpus, arguments.voices, arguments.figure
        choices = arguments.panel, split, arguments.noise
        report = plan(Subject(target.connection, *subject, *choices), judges)
    for peer in peers:
        report["rows"][peer.name] = score_speech(
            peer.speak, sentences, judges, peer.name == "piper"
        )
    return publish(report, arguments.json)


def _evaluate_vocoder(arguments: Namespace, given: set[str]) -> None:
    """A server lets no caller reach its vocoder, so the graph that it would serve is run here."""
    from affetto_export.cache import export_all
    from affetto_training.evaluation.judges import Judges
    from affetto_training.evaluation.vocoder import score_vocoder

    if given != {"corpus"} or len(arguments.corpus) > 1 or arguments.url:
        raise InvalidArgumentError(f"evaluating {arguments.model} needs one --corpus, and no --url")
    check_outputs(arguments.json)
    user = next(name for name, p in PIPELINES.items() if arguments.model in p.shared)
    *_, export = export_all([user], arguments.checkpoint, arguments.precision)
    publish(score_vocoder(export, arguments.corpus[0], Judges()), arguments.json)


def _evaluate_language(arguments: Namespace, given: set[str]) -> None:
    from affetto_client import Client
    from affetto_training.evaluation.judges import Judges
    from affetto_training.prompts import read_prompts

    if given - {"language", "kokoro", "piper"} != {"sentences"} or arguments.model not in SPEAKING:
        raise InvalidArgumentError(
            "--language needs a speech model and --sentences, and takes only a peer beside them"
        )
    peers, sentences = prepared_peers(arguments), read_prompts(arguments.sentences)
    with (
        chosen_server(arguments, [arguments.model]) as target,
        Client(**target.connection) as client,
    ):
        say = partial(client.synthesize, model=arguments.model, language=arguments.language)
        clips = {arguments.model: [say(text, seed=n) for n, text in enumerate(sentences)]}
    clips |= {peer.name: list(map(peer.speak, sentences)) for peer in peers}
    judges = Judges().in_language(code_of(arguments.language))
    rows = {name: judges.scores(sentences, own) for name, own in clips.items()}
    publish({"rows": rows}, arguments.json)


def _evaluate_clones(arguments: Namespace, given: set[str]) -> None:
    from affetto_client import Client
    from affetto_training.cloning.evaluation import MODELS, CloningEvaluation
    from affetto_training.evaluation.judges import Judges
    from affetto_training.prompts import HELD_OUT, read_prompts

    if given - {"sentences"} != {"corpus"} or len(arguments.corpus) > 1 or arguments.url:
        raise InvalidArgumentError("--clones needs one --corpus, and starts its own server")
    check_outputs(arguments.json)
    sentences = read_prompts(arguments.sentences or HELD_OUT)
    with tempfile.TemporaryDirectory(prefix="affetto-") as folder:
        evaluation = CloningEvaluation(arguments.corpus[0], Path(folder))
        with (
            private_server(
                MODELS, arguments.checkpoint, voices=Path(folder), precision=arguments.precision
            ) as target,
            Client(**target.connection) as client,
        ):
            publish(evaluation.report(client, sentences, Judges()), arguments.json)


def _write_samples(
    arguments: Namespace, connection: Mapping[str, Any], text: str, peers: Sequence["Peer"]
) -> None:
    from affetto_client import Client
    from affetto_training.evaluation.expressive import english_voices, served
    from affetto_training.evaluation.samples import write_samples

    with Client(**connection) as client:
        entry, say = served(client, arguments.model), partial(client.synthesize, seed=0)
        clips = {
            voice: {
                name or "neutral": say(
                    text, model=arguments.model, voice=voice, emotion=name or None
                )
                for name in entry["emotions"] or [""]
            }
            for voice in arguments.voices or english_voices(entry)
        }
    clips |= {f"{peer.name} (peer)": {"neutral": peer.speak(text)} for peer in peers}
    write_samples(arguments.samples, text, clips)


def check_outputs(*paths: Path | None) -> None:
    for path in filter(None, paths):
        check_writable(path)


def prepared_peers(arguments: Namespace) -> list["Peer"]:
    """Fail now on what would fail after minutes of measuring; return the peers."""
    check_outputs(arguments.json)
    if arguments.piper is None and arguments.kokoro is None:
        return []
    from affetto_benchmarks.peers import find_peers

    return find_peers(arguments.piper, arguments.kokoro)


def publish(report: Mapping[str, Any], json_path: Path | None) -> None:
    """Print `rows` as a table, with a line for each other entry."""
    rows = report["rows"]
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [["", *columns]]
    lines += [[name, *(_cell(row.get(c, {})) for c in columns)] for name, row in rows.items()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    for name, value in report.items():
        if name != "rows":
            print(f"{name}: {_cell(value)}")
    if json_path:
        with replacing(json_path) as scratch:
            scratch.write_text(json.dumps(report, indent=2) + "\n")


def _cell(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_cell(item)}" for key, item in value.items()) or "-"
    if isinstance(value, float):
        return f"{value:.2f}" if abs(value) < 100 else f"{value:.0f}"
    return str(value)

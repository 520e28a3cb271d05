"""`affetto export`, `cache`, `trace`, `teach` and `train`."""

import importlib
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.manifest import Precision
from affetto_spec.pipelines import embedded_in

if TYPE_CHECKING:
    from affetto_training.trainer import Trainer

HOMOGRAPHS = "homographs"


def export(arguments: Namespace) -> None:
    """Write a Triton model repository."""
    from affetto_export.engines.plans import Platform, build_engines
    from affetto_export.repository import manifests_in, stages_in, write_repository

    engines = arguments.target == "tensorrt"
    if not engines and (arguments.precision == "mixed" or arguments.refresh):
        raise InvalidArgumentError("--precision mixed and --refresh are for --target tensorrt")
    if engines and arguments.precision == "int8":
        raise InvalidArgumentError("--precision int8 is for the CPU; engines are mixed or fp32")
    if arguments.refresh and (arguments.models or arguments.checkpoint):
        raise InvalidArgumentError("--refresh keeps the graphs: drop --models and --checkpoint")
    platform = Platform.find() if engines else None
    if not arguments.refresh:
        graphs: Precision | None = "fp32" if engines else arguments.precision
        write_repository(arguments.output, arguments.models, arguments.checkpoint, graphs)
    if platform:
        if any(manifest.precision == "int8" for manifest in manifests_in(arguments.output)):
            raise InvalidArgumentError(
                f"{arguments.output} has the CPU's int8 graphs; export it with --precision fp32"
            )
        stages = stages_in(arguments.output)
        build_engines(arguments.output, stages, platform, arguments.precision or "mixed")
    print(arguments.output)


def cache(arguments: Namespace) -> None:
    """Prepare models so that they serve offline, or list or clear what is cached."""
    from affetto_export.cache import export_all
    from affetto_spec.cache.entries import cache_root, entries, remove

    if arguments.verb == "prepare":
        print(*export_all(arguments.models, arguments.checkpoint, arguments.precision), sep="\n")
        return
    if arguments.models or arguments.checkpoint or arguments.precision:
        raise InvalidArgumentError("--models, --checkpoint and --precision are for `cache prepare`")
    sizes = {entry: _megabytes(entry) for entry in entries()}
    for entry, size in sizes.items():
        if arguments.verb == "clear":
            remove(entry)
        else:
            print(f"{size:9.1f} MB  {entry.name}")
    done = "were removed from" if arguments.verb == "clear" else "in"
    print(f"{sum(sizes.values()):9.1f} MB  {done} {cache_root()}")


def _megabytes(entry: Path) -> float:
    return sum(path.stat().st_size for path in entry.rglob("*") if path.is_file()) / 1e6


def trace(arguments: Namespace) -> None:
    """In a checkout, trace and calibrate bundled models again after they have changed."""
    from affetto_benchmarks.int8.rehearsal import rehearse
    from affetto_export.cache import checkpoints_for
    from affetto_export.traces.archive import shipped
    from affetto_export.traces.making import write_ranges, write_trace
    from affetto_export.workers import run_jobs

    chosen = {
        name: own
        for name, own in checkpoints_for(None, []).items()
        if {name, *embedded_in(name)} & {*arguments.names}
    }
    if not arguments.weights_only:
        run_jobs({name: partial(write_trace, own, shipped(name)) for name, own in chosen.items()})
    for name, own in chosen.items():
        write_ranges(own, shipped(name), rehearse(name))
        print(shipped(name))


def teach(arguments: Namespace) -> None:
    """Have Kokoro-82M speak a corpus to train on, or continue one."""
    from affetto_training.teacher.recipe import teach

    folder, counts = arguments.output, (arguments.render, arguments.sentences)
    trainer = _trainer(arguments, folder / "search")
    teach(folder, arguments.text, arguments.voice, counts, arguments.actors, trainer)
    print(arguments.output)


def train(arguments: Namespace) -> None:
    """Train a model, or continue an interrupted run."""
    if arguments.recipe == HOMOGRAPHS:
        return _train_homographs(arguments)
    from affetto_training.job import OPTIONS, Job

    recipe = importlib.import_module(f"affetto_training.{arguments.recipe}.recipe")
    run = arguments.run or Path("runs", arguments.recipe)
    checkpoint = run / f"{arguments.recipe}.safetensors"
    job = Job(arguments.corpus, checkpoint, **{name: vars(arguments)[name] for name in OPTIONS})
    recipe.train(job, _trainer(arguments, run))
    print(checkpoint)
    return None


def _trainer(arguments: Namespace, run: Path) -> "Trainer":
    import torch

    from affetto_training.trainer import Budget, Trainer

    device = arguments.device or ("cuda" if torch.cuda.is_available() else "cpu")
    budget = Budget(arguments.minutes, arguments.steps)
    return Trainer(run, budget, device, arguments.seed, arguments.scale or 1)


def _train_homographs(arguments: Namespace) -> None:
    from affetto_training.homographs.recipe import train

    (run := arguments.run or Path("runs", HOMOGRAPHS)).mkdir(parents=True, exist_ok=True)
    train(arguments.corpus[0], output := run / f"{HOMOGRAPHS}.json")
    print(output)

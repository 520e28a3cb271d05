"""`affetto export`, `cache`, `trace`, `teach` and `train`."""

import importlib
from argparse import Namespace
from pathlib import Path

from affetto_spec.errors import InvalidArgumentError

HOMOGRAPHS = "homographs"


def export(arguments: Namespace) -> None:
    """Write a Triton model repository."""
    from affetto_export.engines import Platform, build_engines
    from affetto_export.repository import stages_in, write_repository

    if arguments.target != "tensorrt" and (arguments.precision or arguments.refresh):
        raise InvalidArgumentError("--precision and --refresh are for --target tensorrt")
    if arguments.refresh and (arguments.models or arguments.checkpoint):
        raise InvalidArgumentError("--refresh keeps the graphs: drop --models and --checkpoint")
    platform = Platform.find() if arguments.target == "tensorrt" else None
    if not arguments.refresh:
        write_repository(arguments.output, arguments.models, arguments.checkpoint)
    if platform:
        stages = stages_in(arguments.output)
        build_engines(arguments.output, stages, platform, arguments.precision or "mixed")
    print(arguments.output)


def cache(arguments: Namespace) -> None:
    """Prepare models so that they serve offline, or list or clear what is cached."""
    from affetto_export.cache import export_all
    from affetto_spec.cache.entries import cache_root, entries, remove

    if arguments.verb == "prepare":
        print(*export_all(arguments.models, arguments.checkpoint), sep="\n")
        return
    if arguments.models or arguments.checkpoint:
        raise InvalidArgumentError("--models and --checkpoint are for `cache prepare`")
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
    """In a checkout, trace bundled models again after a change of their networks."""
    from affetto_export.cache import trace_all

    print(*trace_all(arguments.names), sep="\n")


def teach(arguments: Namespace) -> None:
    """Have Kokoro-82M speak a corpus to train on, or continue one."""
    from affetto_training.teacher.recipe import teach

    teach(arguments.output, arguments.text, arguments.voice, arguments.render, arguments.sentences)
    print(arguments.output)


def train(arguments: Namespace) -> None:
    """Train a model, or continue an interrupted run."""
    if arguments.recipe == HOMOGRAPHS:
        return _train_homographs(arguments)
    import torch

    from affetto_training.job import OPTIONS, Job
    from affetto_training.trainer import Budget, Trainer

    recipe = importlib.import_module(f"affetto_training.{arguments.recipe}.recipe")
    run = arguments.run or Path("runs", arguments.recipe)
    checkpoint = run / f"{arguments.recipe}.safetensors"
    job = Job(arguments.corpus, checkpoint, **{name: vars(arguments)[name] for name in OPTIONS})
    device = arguments.device or ("cuda" if torch.cuda.is_available() else "cpu")
    budget = Budget(arguments.minutes, arguments.steps)
    recipe.train(job, Trainer(run, budget, device, arguments.seed, job.scale or 1))
    print(checkpoint)
    return None


def _train_homographs(arguments: Namespace) -> None:
    from affetto_training.homographs.recipe import train

    (run := arguments.run or Path("runs", HOMOGRAPHS)).mkdir(parents=True, exist_ok=True)
    train(arguments.corpus[0], output := run / f"{HOMOGRAPHS}.json")
    print(output)

"""`affetto export` and `affetto train`."""

import importlib
from argparse import Namespace
from pathlib import Path


def export(arguments: Namespace) -> None:
    """Write a Triton model repository."""
    from affetto_export.repository import write_repository

    engines = arguments.target == "tensorrt"
    write_repository(arguments.output, arguments.models, arguments.checkpoint, engines)
    print(arguments.output)


def train(arguments: Namespace) -> None:
    """Train a model, or continue an interrupted run."""
    import torch

    from affetto_training.job import Job
    from affetto_training.trainer import Budget, Trainer

    recipe = importlib.import_module(f"affetto_training.{arguments.recipe}.recipe")
    run = arguments.run or Path("runs", arguments.recipe)
    checkpoint = run / f"{arguments.recipe}.safetensors"
    job = Job(
        arguments.corpus,
        checkpoint,
        arguments.size,
        arguments.init,
        arguments.voice,
        arguments.speaker,
    )
    device = arguments.device or ("cuda" if torch.cuda.is_available() else "cpu")
    budget = Budget(arguments.minutes, arguments.steps)
    recipe.train(job, Trainer(run, budget, device, arguments.seed))
    print(checkpoint)

"""Batches that other processes draw ahead, and the option that scales them."""

from itertools import islice
from typing import NamedTuple

import pytest
import torch

from affetto_cli.main import main
from affetto_training.trainer import Budget, Trainer


class Drawn(NamedTuple):
    values: torch.Tensor
    note: str


@pytest.mark.parametrize("loaders", [0, 2])
def test_batches_are_scaled_and_no_loader_repeats_another(tmp_path, loaders):
    trainer = Trainer(tmp_path, Budget(1), scale=3)
    trainer.loaders = loaders
    batches = list(islice(trainer.feed(lambda rows: Drawn(torch.rand(rows), "kept"), 2), 6))
    assert {(len(batch.values), batch.note) for batch in batches} == {(6, "kept")}
    assert len(torch.cat([batch.values for batch in batches]).unique()) == 36


@pytest.mark.parametrize("recipe", ["dets", "diff_emotion_vc"])
def test_a_recipe_that_cannot_scale_says_so(tmp_path, capsys, recipe):
    assert main(["train", recipe, f"--corpus={tmp_path}", f"--run={tmp_path}", "--scale=2"])
    assert "cannot honour --scale" in capsys.readouterr().err

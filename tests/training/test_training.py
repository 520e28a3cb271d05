"""Every recipe trains for a few steps on generated data, and its result is exported and served."""

import json
import warnings
from itertools import product

import numpy as np
import pytest
import torch
import transformers
from helpers import SENTENCE, affetto, assert_same, wav_bytes
from piper.phoneme_ids import DEFAULT_PHONEME_ID_MAP
from piper.train.vits.models import SynthesizerTrn
from torch.nn.functional import pad

from affetto_cli.main import main
from affetto_cli.targets import scratch_repository
from affetto_client import Audio, Client, InvalidArgumentError
from affetto_export.contents import described
from affetto_export.exportable import example_inputs
from affetto_export.pipelines import diff_emotion_vc as emotion_export
from affetto_export.pipelines import dualvc as dualvc_export
from affetto_models.catalogue import bundled
from affetto_models.pipelines.dets.model import Dets
from affetto_server.launch.launcher import running_server
from affetto_training.muon import muon
from affetto_training.prompts import HELD_OUT, read_prompts
from affetto_training.trainer import Budget, Trainer, adamw, optimise

STEPS = 16


@pytest.fixture(scope="module", autouse=True)
def _own_cache(server, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFFETTO_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def _one_batch(monkeypatch):
    """Every step draws the same batch, so that a few steps show whether a loss can fall."""
    fit = Trainer.fit

    def fit_one_batch(self, phase, share, modules, optimisers, step):
        def same_step():
            torch.manual_seed(0)
            last.update(step())
            return last

        last = {}
        fit(self, phase, share, modules, optimisers, same_step)
        with (self.run / "log.jsonl").open("a") as log:  # Its own last line is a mean.
            print(json.dumps({name: loss.item() for name, loss in last.items()}), file=log)

    monkeypatch.setattr(Trainer, "fit", fit_one_batch)
    # A moving centre flattens the teacher's targets at first, and so raises the loss's floor.
    monkeypatch.setattr("affetto_training.diemo_tts.dino.CENTRE_MOMENTUM", 1.0)


def train(recipe, run, *options):
    assert main(["train", recipe, f"--run={run}", f"--steps={STEPS}", *map(str, options)]) == 0
    return run / f"{recipe}.safetensors"


def assert_fell(run, *losses):
    rows = [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]
    for loss in losses:
        values = [row[loss] for row in rows if loss in row]
        assert values[-1] < values[0], loss


@pytest.fixture(scope="module")
def piper_voice(tmp_path_factory):
    """A tiny voice made by Piper's own code, unlike the bundled one wherever voices can differ."""
    torch.manual_seed(0)
    model = SynthesizerTrn(
        256, 65, 32, 16, 24, 32, 2, 1, 3, 0.0, "1", (3, 5), ((1, 3, 5),) * 2, (8, 8, 2, 2), 64,
        (16, 16, 4, 4), n_speakers=3, gin_channels=8,
    ).eval()  # fmt: skip
    for name, parameter in model.named_parameters():
        if not parameter.std().nan_to_num() > 0:
            parameter.data += 0.05 * torch.randn_like(parameter)
        if "flow.flows" in name and "weight_g" in name:
            parameter.data *= 2
    model.dp.flows[0].m.data.fill_(-1.2)  # About three frames a token.
    model.forward = lambda ids, lengths, scales, sid: model.infer(
        ids, lengths, sid, noise_scale=scales[0], length_scale=scales[1], noise_scale_w=scales[2]
    )[0]
    path = tmp_path_factory.mktemp("voice") / "tiny.onnx"
    example = torch.ones(1, 20).long(), torch.tensor([20]), torch.ones(3), torch.tensor([0])
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            example,
            path,
            input_names=["input", "input_lengths", "scales", "sid"],
            dynamic_axes={"input": {1: "tokens"}},
            opset_version=15,
            dynamo=False,
        )
    settings = {
        "audio": {"sample_rate": 16000},
        "espeak": {"voice": "en-us"},
        "inference": {"noise_scale": 0.667, "length_scale": 1.0, "noise_w": 0.8},
        "phoneme_id_map": DEFAULT_PHONEME_ID_MAP,
        "num_speakers": 3,
    }
    path.with_suffix(".onnx.json").write_text(json.dumps(settings))
    return model, path


def test_dets_from_a_voice_on_disk(piper_voice, tmp_path):
    teacher, path = piper_voice
    (tmp_path / "lines.txt").write_text("Hello there.\n...\nGood morning to you all.\n")
    options = "--corpus", tmp_path / "lines.txt", "--voice", path, "--speaker=2"
    checkpoint = train("dets", tmp_path, *options)
    assert_fell(tmp_path, "spectral", "tokens")
    path.unlink()
    model, ids, mask = Dets.load(checkpoint), torch.randint(100, (1, 30)), torch.ones(1, 1, 30)
    with torch.no_grad():
        hidden, mean, _, _ = teacher.enc_p(ids, torch.tensor([30]))
        torch.testing.assert_close(model.encoder(ids, mask)[0], hidden, atol=0.02, rtol=0)
        z = teacher.flow(mean, mask, g=teacher.emb_g.weight[2, None, :, None], reverse=True)
        context = (model.config.flow.reach_frames,) * 2
        ours = model.flow(pad(mean, context), pad(mask, context))
        assert (ours - z).norm() < 0.3 * (z - mean).norm()
    with (
        scratch_repository(["dets"], [checkpoint]) as repository,
        running_server(repository) as server,
        Client(server.url) as client,
    ):
        whole = client.synthesize(SENTENCE, model="dets", voice="tiny", seed=0)
        streamed = Audio.join(client.stream(SENTENCE, model="dets", seed=0))
    assert whole.sample_rate == 16000
    assert whole.samples.std() > 0
    np.testing.assert_allclose(
        streamed.samples, whole.samples, atol=1e-4 * whole.samples.std() * 10
    )


@pytest.fixture(scope="module")
def corpus(client, tmp_path_factory):
    """Two actors are for training. The test split has another actor, a reader in a voice that no
    model here has heard, and what `bdl` sounds like.
    """
    folder, lines = tmp_path_factory.mktemp("corpus"), ["path\tspeaker\temotion\tsplit\ttext"]
    acted, prompts = ("neutral", "happy", "angry", "sad"), read_prompts(HELD_OUT)
    for speaker, voice, emotions, split, texts in (
        ("ann", "slt", acted, "train", prompts[1:3]),
        ("bob", "bdl", acted, "train", prompts[1:3]),
        ("bob", "bdl", acted[:1], "test", prompts[:1]),
        ("cat", "emma", acted, "test", prompts[3:5]),
        ("dee", "ljspeech", [None], "test", prompts[5:6]),
    ):
        for emotion, text in product(emotions, texts):
            model, name = "emoq_tts" if emotion else "dets", f"{len(lines)}.wav"
            audio = client.synthesize(text, model=model, voice=voice, emotion=emotion, seed=0)
            (folder / name).write_bytes(wav_bytes(audio.samples, audio.sample_rate))
            lines.append(f"{name}\t{speaker}\t{emotion or 'neutral'}\t{split}\t{text}")
    (folder / "manifest.tsv").write_text("\n".join(lines))
    return folder


@pytest.mark.usefixtures("_one_batch")
def test_the_mel_recipes(corpus, recording, tmp_path):
    vocoder = train("hifigan", tmp_path / "a", "--corpus", corpus)
    emoq = train("emoq_tts", tmp_path / "b", "--corpus", corpus)
    diemo = train("diemo_tts", tmp_path / "c", "--corpus", corpus, "--init", emoq)
    assert (
        main(["train", "diemo_tts", f"--run={tmp_path}/c", f"--corpus={corpus}", f"--init={diemo}"])
        == 2
    )
    assert_fell(tmp_path / "a", "mel")
    assert_fell(tmp_path / "b", "mel", "pitch", "duration", "emotion", "auxiliary")
    assert_fell(tmp_path / "c", "attributes", "label", "dino")
    with (
        scratch_repository(["emoq_tts", "diemo_tts"], [vocoder, emoq, diemo]) as repository,
        running_server(repository) as server,
        Client(server.url) as client,
    ):
        for model, options in (
            ("emoq_tts", {"emotion": "sad"}),
            ("diemo_tts", {"reference": recording}),
        ):
            assert sorted(client.voices()["models"][model]["voices"]) == ["ann", "bob"]
            options |= {"model": model, "voice": "bob", "seed": 0}
            whole = client.synthesize(SENTENCE, **options)
            assert whole.seconds > 1
            assert_same(Audio.join(client.stream(SENTENCE, **options)).samples, whole.samples)


@pytest.mark.usefixtures("_one_batch")
def test_the_conversion_recipes(corpus, tmp_path):
    """Their graphs take minutes to export, and are the bundled ones' but for the weights."""
    dualvc = train("dualvc", tmp_path / "a", "--corpus", corpus)
    assert_fell(tmp_path / "a", "voicing", "phonemes", "draft", "cpc", "apc", "distillation")
    config = transformers.HubertConfig(
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=(8,) * 7,
    )
    transformers.HubertModel(config).save_pretrained(tmp_path / "hubert")
    options = "--corpus", corpus, "--hub", tmp_path / "hubert", "--layers", 2, 1
    emotional = train("diff_emotion_vc", tmp_path / "b", *options, "--references", corpus)
    assert_fell(tmp_path / "b", "draft", "speaker", "orthogonality", "diffusion")
    exportables = dualvc_export.load(dualvc, bundled("hifigan")), emotion_export.load(emotional)
    assert list(described(exportables[0].manifest, dualvc).voices) == ["ann", "bob"]
    assert exportables[1].manifest.geometry["hub_width"] == 32
    for graph in (graph for exportable in exportables for graph in exportable.graphs):
        outputs = graph.module(*example_inputs(graph.stage, 2, 8))
        assert [x.shape for x in outputs] == [
            port.shape(2, 8) for port in graph.stage.graph_outputs
        ]
        assert all(x.isfinite().all() for x in outputs)


def test_evaluating_the_mel_models(server, client, corpus, tmp_path):
    manifest = (corpus / "manifest.tsv").read_text().replace("\tbob\t", "\tbdl\t")
    (corpus / "renamed.tsv").write_text(manifest)
    (tmp_path / "line.txt").write_text(SENTENCE)

    def evaluate(model, *options):
        shared = f"--corpus={corpus / 'renamed.tsv'}", "--json=out.json"
        options += (f"--url={server.url}",) * (model != "hifigan")
        done = affetto("evaluate", f"--model={model}", *shared, *options, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return json.loads((tmp_path / "out.json").read_text())

    assert evaluate("hifigan")["rows"]["hifigan"]["like_recording"] > 0.9
    report = evaluate(
        "emoq_tts", "--sentences=line.txt", "--figure=out.png", "--voices=bdl", "--samples=heard"
    )
    assert (tmp_path / "heard/index.html").read_text().count("<audio") == len(report["rows"])
    assert report["rows"]["angry"]["pitch_semitones"] > 1
    assert report["heard_as"].keys() == report["rows"].keys()
    rows = evaluate("dualvc", "--voices=bdl")["rows"]
    assert rows["dualvc_stream"]["like_target"] > rows["sources"]["like_target"]
    assert evaluate("diff_emotion_vc")["rows"]["angry"]["pitch_semitones"] > 0
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)], ids=str)
def test_muon_takes_the_steps_of_pytorchs(shape):
    torch.manual_seed(0)
    layer = torch.nn.Linear(*shape)
    start, twin = layer.weight.detach().clone(), layer.weight.detach().clone().requires_grad_()
    theirs = torch.optim.Muon([twin], 0.1, 0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw")
    ours, _ = muon(layer, 0.1)
    for _ in range(5):
        layer.weight.grad = twin.grad = torch.randn_like(twin)
        ours.step()
        theirs.step()
    assert (layer.weight - twin).norm() < 0.03 * (twin - start).norm()


def test_muon_keeps_each_matrixs_momentum_while_another_of_its_shape_rests():
    torch.manual_seed(0)
    resting, beside, alone = (torch.nn.Linear(8, 8) for _ in range(3))
    alone.load_state_dict(beside.state_dict())
    optimisers = muon(torch.nn.Sequential(resting, beside), 0.1)[0], muon(alone, 0.1)[0]
    for step in range(4):
        resting.weight.grad = None if step % 2 else torch.randn(8, 8)
        beside.weight.grad = alone.weight.grad = torch.randn(8, 8)
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(beside.weight, alone.weight, atol=2e-3, rtol=0)


def test_an_interrupted_run_resumes_and_another_is_refused(tmp_path):
    def fit(stop_at=None):
        trainer, layer, calls = Trainer(tmp_path, Budget(1, steps=5)), torch.nn.Linear(1, 1), []
        trainer.claim({"corpus": "one"})
        optimiser = adamw(layer.parameters(), 0.1)

        def step():
            if len(calls) == stop_at:
                raise KeyboardInterrupt
            calls.append(optimiser.param_groups[0]["lr"])
            optimise(optimiser, loss := layer(torch.ones(1)).square().sum())
            return {"loss": loss}

        trainer.fit("only", 1, [layer], [optimiser], step)
        return calls, layer.weight.item()

    with pytest.raises(KeyboardInterrupt):
        fit(stop_at=1)
    rates, weight = fit()
    assert len(rates) == 4
    assert 0.1 > rates[0] > 0.08 > rates[-1]
    assert fit() == ([], weight)
    with pytest.raises(InvalidArgumentError, match="another corpus"):
        Trainer(tmp_path, Budget(1)).claim({"corpus": "two"})

"""A repository fitted to its machine, several fronts, and the server with empty graphs."""

import json
from contextlib import ExitStack

import psutil
import pytest
from helpers import SENTENCE, affetto, serving

from affetto_cli.targets import scratch_repository
from affetto_client import Client, UnavailableError
from affetto_export import sizing
from affetto_export.configs import CONFIG, TENSORRT_CONFIG, read_config, write_config
from affetto_export.sizing import Sizing
from affetto_server.launch.launcher import _bls_threads
from affetto_spec.manifest import Deployment


def sized(cores, target="onnx", name=CONFIG, **options):
    with scratch_repository(["emoq_tts", "dualvc"], []) as repository:
        Sizing(cores, deployment := Deployment.named(target), **options).apply(repository)
        paths = repository.glob(f"*/{name}")
        configs = {config.name: config for config in map(read_config, paths)}
        return _bls_threads(list(configs.values()), deployment), configs


def limit(config):
    return int(config.parameters["max_requests"].string_value)


def instances(config):
    return config.instance_group[0].count


@pytest.fixture
def memory(monkeypatch, tmp_path):
    """A host with ample memory, and the file that holds its container's quota."""
    monkeypatch.setattr(sizing, "CGROUP", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 1e12}))
    return tmp_path / "memory.max"


def test_a_gpu_hosts_instances_stay_within_the_caps(server, memory):
    def fronts(*arguments):
        configs = sized(*arguments)[1].values()
        return {c.name: (instances(c), limit(c)) for c in configs if "max_requests" in c.parameters}

    assert fronts(32, "tensorrt") == fronts(8, "tensorrt") != fronts(4, "tensorrt")
    ample = fronts(4, "tensorrt")
    memory.write_text("20000000000")
    assert fronts(16, "tensorrt") == ample


def test_a_32_core_gpu_hosts_instances_start_on_the_cpus_graphs(server, memory):
    with scratch_repository(None, []) as repository:
        Sizing(32, Deployment.named("tensorrt")).apply(repository)
        for path in repository.glob(f"*/{CONFIG}"):
            if (on_gpu := path.parent / TENSORRT_CONFIG).exists():
                config = read_config(path)
                config.instance_group[0].count = instances(read_config(on_gpu))
                write_config(path, config)
        options = f"--repository={repository}", "--triton-ensembles", "--cores=2", "--doors=8"
        with serving(*options) as served, Client(served.url) as client:
            children = psutil.Process(served.process.pid).children()
            (triton,) = (child for child in children if child.name() == "tritonserver")
            started = len(triton.children())
            assert client.synthesize(SENTENCE, model="emoq_tts").seconds > 2
    assert 40 < started < 70


def test_limits_and_instances_follow_the_cores_and_the_target(server, memory):
    (_, two), (_, sixteen), (threads, gpu) = sized(2), sized(16), sized(8, target="tensorrt")
    for name in ("emoq_tts", "emoq_tts_stream", "dualvc_stream"):
        assert limit(gpu[name]) == 2 * limit(sixteen[name]) == 16 * limit(two[name])
        assert instances(gpu[name]) >= instances(sixteen[name]) > instances(two[name])
        assert instances(two[name]) == (2 if name == "dualvc_stream" else 1)
    assert instances(sixteen["hifigan"]) == 16
    assert threads == 128
    assert ["local_calls" in c["emoq_tts"].parameters for c in (two, gpu)] == [True, False]
    slots = gpu["dualvc_step_streaming"].sequence_batching.oldest.max_candidate_sequences
    assert slots >= limit(gpu["dualvc_stream"])
    assert gpu["emoq_tts_stream"].parameters["window_frames"].string_value == "512"
    assert limit(sized(16, max_requests=3)[1]["emoq_tts"]) == 3


def test_cuda_graphs_are_captured_only_on_request(server):
    for wanted in (False, True):
        _, configs = sized(2, target="tensorrt", cuda_graphs=wanted, name=TENSORRT_CONFIG)
        assert configs["hifigan"].optimization.cuda.graphs == wanted
        assert not configs["dualvc_step_streaming"].optimization.cuda.graphs


@pytest.mark.parametrize(
    ("cpu", "quota", "cores"),
    [("max 100000", "max", 12), ("250000 100000", "max", 3), ("max 100000", "5000000000", 4)],
)
def test_a_containers_quotas_bound_the_cores(monkeypatch, tmp_path, memory, cpu, quota, cores):
    (tmp_path / "cpu.max").write_text(cpu)
    memory.write_text(quota)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(12))
    assert sizing.usable_cores() == cores


def test_two_fronts_keep_one_limit(server):
    options = "--models=emoq_tts", "--fronts=2", "--max-requests=3"
    with serving(*options) as served, Client(served.url, retries=0) as client, ExitStack() as stack:
        for _ in range(3):
            stream = client.stream(f"{SENTENCE} " * 150, model="emoq_tts", speed=0.5)
            stack.callback(stream.close)
            next(stream)
        for _ in range(4):
            with pytest.raises(UnavailableError, match="limit of 3"):
                next(client.stream("Hello.", model="emoq_tts"))


@pytest.mark.parametrize("model", ["emoq_tts", "dets"])
def test_the_ceiling_runs_no_real_graph_and_uses_both_fronts(server, client, tmp_path, model):
    options = "--ceiling", "--fronts=2", "--streams=4", "--seconds=1.5", f"--text={SENTENCE}"
    done = affetto("bench", f"--model={model}", *options, "--json=out.json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "out.json").read_text())
    (row,) = report["rows"].values()
    assert not row["errors"]
    assert row["outside_graphs_percent"] > 50
    assert {f"{model}_0_0", f"{model}_0_1"} <= report["cpu_percent_by_process"].keys()
    real_s = client.synthesize(SENTENCE, model=model, seed=0).seconds
    assert 0.7 * real_s < row["audio_s_per_request"] < 1.05 * real_s


def bench(folder, *options):
    done = affetto("bench", *options, "--json=out.json", cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "out.json").read_text())


def test_the_benchmark_compares_the_ways_to_serve(tmp_path):
    compared = "--compare=direct", "--compare=ensembles"
    report = bench(tmp_path, "--model=emoq_tts", "--streams=1", "--seconds=0.3", *compared)
    assert [row["errors"] for row in report["rows"].values()] == [{}] * 3
    assert report["against_direct"]["throughput"] * report["against_ensembles"]["throughput"] > 0


def test_the_benchmark_calls_every_interface(tmp_path):
    rows = bench(tmp_path, "--interfaces=emoq_tts", "--seconds=0.001")["rows"]
    assert {f"emoq_tts, {way}" for way in ("Riva", "WebSocket", "HTTP, mp3", "command")} < {*rows}
    assert all(len(row) == 6 and min(row.values()) > 0 for row in rows.values())

"""What is in `deploy/`, against the real tools."""

import json
import os
import re
import shutil
import subprocess
import urllib.error
import urllib.parse
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from helpers import free_ports, get, serving, wait_for

from affetto_benchmarks.cpu import CpuMeter
from affetto_benchmarks.live import run_live_benchmark
from affetto_benchmarks.load import Measurement, drive
from affetto_benchmarks.view import View
from affetto_cli.arguments import parser

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
KEY = "k" * 16


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on the PATH")


def serve_options(words):
    return parser().parse_args(["serve", *words])


def scaling_queries():
    scaler = yaml.safe_load((DEPLOY / "kubernetes/autoscaling.yaml").read_text())
    return [trigger["metadata"]["query"] for trigger in scaler["spec"]["triggers"]]


def queries():
    dashboard = json.loads((DEPLOY / "grafana/provisioning/dashboards/affetto.json").read_text())
    (group,) = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    return [
        *(
            t["expr"].replace("$__rate_interval", "1m")
            for p in dashboard["panels"]
            for t in p["targets"]
        ),
        *(rule["expr"] for rule in group["rules"]),
        *scaling_queries(),
    ]


@needs("prometheus")
def test_prometheus_sees_what_the_load_generator_does(server, tmp_path):
    port, view_port = free_ports(2)

    def query(text):
        with suppress(urllib.error.URLError):
            url = f"http://127.0.0.1:{port}/api/v1/query?{urllib.parse.urlencode({'query': text})}"
            return [float(row["value"][1]) for row in json.loads(get(url))["data"]["result"]]
        return None

    (keys := tmp_path / "keys.csv").write_text(f"name,key,max_requests\nbooks,{KEY},8\n")
    with serving("--models=emoq_tts,dualvc", "--max-requests=3", f"--keys={keys}") as served:
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config |= {"global": {"scrape_interval": "500ms"}, "rule_files": []}
        config["scrape_configs"][0]["static_configs"] = [
            {
                "targets": [f"127.0.0.1:{served.metrics_port}", f"127.0.0.1:{view_port}"],
                "labels": {"namespace": "affetto"},
            }
        ]
        (tmp_path / "config.yml").write_text(yaml.safe_dump(config))
        options = (
            "--config.file=config.yml",
            f"--web.listen-address=127.0.0.1:{port}",
            "--storage.tsdb.path=data",
        )
        with subprocess.Popen(["prometheus", *options], cwd=tmp_path) as prometheus:
            try:
                # An idle server must show no load, since the autoscaler takes nothing as a fault.
                wait_for(lambda: all(query(text) == [0] for text in scaling_queries()))
                assert [query(text.replace('"affetto"', '"x"')) for text in scaling_queries()] == [
                    [],
                    [],
                ]
                view, seen, to = View(view_port), Measurement(), {"url": served.url, "token": KEY}
                drive(to, "emoq_tts", "A secret sentence. And another.", 5, 3, seen, view)
                run_live_benchmark(to, [2], 0.5, 0.16, View(), CpuMeter())
                done, refused = len(seen.first_audio_s), seen.errors["UNAVAILABLE"]
                assert done > 2
                assert refused > 2
                expected = {
                    'affetto_requests_total{model="emoq_tts_stream",outcome="ok"}': done,
                    'affetto_requests_total{model="emoq_tts_stream",outcome="full"}': refused,
                    'affetto_load_requests_total{status="OK"}': done,
                    'affetto_load_requests_total{status="UNAVAILABLE"}': refused,
                    'affetto_first_audio_seconds_count{model="emoq_tts_stream"}': done,
                    'affetto_chunk_seconds_count{model="emoq_tts_stream"}': len(
                        seen.between_chunks_s
                    ),
                    'affetto_audio_seconds_total{model="emoq_tts_stream"}': seen.audio_s,
                    'affetto_chunk_seconds_count{model="dualvc_stream"}': 1 + 2 * 3,
                    "sum(affetto_in_flight) + sum(affetto_live_streams)": 0,
                }
                with suppress(AssertionError):
                    wait_for(
                        lambda: all(query(q) == [pytest.approx(x)] for q, x in expected.items())
                    )
                assert {q: query(q) for q in expected} == {
                    q: [pytest.approx(x)] for q, x in expected.items()
                }
                for text in queries():
                    assert query(text) is not None, text
                    for selector in re.findall(r"\b(?:up|(?:affetto|nv)_\w+)(?:{[^}]*})?", text):
                        unseen = selector.startswith("nv_gpu") or 'outcome="quota"' in selector
                        assert unseen or query(selector), selector
                assert "secret" not in get(f"http://127.0.0.1:{served.metrics_port}/metrics")
            finally:
                prometheus.kill()


@needs("promtool")
def test_the_alerts_fire_when_they_should():
    subprocess.run(
        ["promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml"], check=True
    )
    subprocess.run(["promtool", "test", "rules", ROOT / "tests/serving/alerts.yml"], check=True)


@needs("docker-compose")
def test_compose_is_valid_needs_its_secrets_and_stays_on_loopback():
    command = ["docker-compose", "--profile=*", "config", "--format=json"]
    secrets = {"AFFETTO_TOKEN": "x" * 16, "GRAFANA_PASSWORD": "y"}
    for name in secrets:
        assert subprocess.run(command, cwd=ROOT, env=os.environ | secrets | {name: ""}).returncode
    services = json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | secrets))[
        "services"
    ]
    assert services.keys() == {"cpu", "triton-cpu", "gpu", "prometheus", "grafana"}
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {
        "127.0.0.1"
    }
    for build in (service["build"] for service in services.values() if "build" in service):
        assert build.get("target", "") in (ROOT / build["dockerfile"]).read_text()
    assert services["cpu"]["command"] == ["--repository=/opt/repository"]
    chosen = {"AFFETTO_KEYS": "/srv/keys", "RIVA_PORT": "5005", "WYOMING_PORT": "1020"}
    output = subprocess.check_output(command, cwd=ROOT, env=os.environ | secrets | chosen)
    server = json.loads(output)["services"]["cpu"]
    options = serve_options(server["command"])
    published = {port["target"]: port["published"] for port in server["ports"]}
    assert (published[options.riva_port], published[options.wyoming_port]) == ("5005", "1020")
    mounts = {volume["target"]: volume["source"] for volume in server["volumes"]}
    assert mounts[str(options.keys.parent)] == "/srv/keys"


@needs("kustomize")
@pytest.mark.parametrize("folder", ["kubernetes", "kubernetes-gpu"])
def test_the_kubernetes_manifests_build_and_refer_to_each_other(folder, tmp_path):
    subprocess.run(["kustomize", "build", DEPLOY / folder], check=True)
    base = shutil.copytree(DEPLOY, tmp_path / "deploy") / "kubernetes/kustomization.yaml"
    base.write_text(base.read_text().replace("components: []", "components: [keys]"))
    output = subprocess.check_output(["kustomize", "build", tmp_path / "deploy" / folder])
    built = list(yaml.safe_load_all(output))
    pods = {
        d["metadata"]["name"]: d["spec"]["template"] for d in built if d["kind"] == "Deployment"
    }
    for service in (document["spec"] for document in built if document["kind"] == "Service"):
        (container,) = pods[service["selector"]["app"]]["spec"]["containers"]
        opened = {port["containerPort"] for port in container["ports"]}
        assert {port["port"] for port in service["ports"]} <= opened
    (server,) = pods["affetto"]["spec"]["containers"]
    options = serve_options(server["args"])
    assert options.cores == int(server["resources"]["requests"]["cpu"])
    assert {"name": "riva", "containerPort": options.riva_port} in server["ports"]
    assert str(options.keys.parent) in [mount["mountPath"] for mount in server["volumeMounts"]]
    (scaler,) = (d["spec"] for d in built if d["kind"] == "ScaledObject")
    assert {trigger["metadata"]["ignoreNullValues"] for trigger in scaler["triggers"]} == {"false"}
    if folder.endswith("gpu"):
        (rollout,) = (d["spec"]["strategy"] for d in built if "strategy" in d.get("spec", ()))
        assert rollout["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
        assert server["resources"]["limits"]["nvidia.com/gpu"] == 1
        probe, volumes = server["startupProbe"], pods["affetto"]["spec"]["volumes"]
        assert probe["httpGet"]["path"] == "/ready"
        assert probe["periodSeconds"] * probe["failureThreshold"] >= 3600
        (claim,) = (d["metadata"]["name"] for d in built if d["kind"] == "PersistentVolumeClaim")
        assert {"claimName": claim} in [volume.get("persistentVolumeClaim") for volume in volumes]

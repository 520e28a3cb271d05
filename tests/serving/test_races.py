"""Careless callers cannot reach Triton's races through the door, and do reach them past it."""

import pytest
from helpers import free_ports, serving

from affetto_benchmarks.stress.careless import run_careless


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    (port,), log = free_ports(1), tmp_path_factory.mktemp("races") / "log"
    with serving("--models=emoq_tts,dualvc", f"--triton-grpc-port={port}", log=log) as running:
        yield running


def test_careless_callers_harm_nobody_through_the_door(served):
    outcomes = run_careless(served.url, 15)
    assert outcomes.keys() == {"careless", "right"}
    assert "restarting" not in served.log.read_text()
    assert "raised" not in served.log.read_text()


def test_the_same_callers_do_harm_at_tritons_own_port(served):
    assert run_careless(served.triton_url, 240, until_harm=True).keys() - {"careless", "right"}

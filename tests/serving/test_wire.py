"""The wire contract, as stock `tritonclient` sees it."""

import json
import queue
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import SENTENCE, metric, tensors
from tritonclient.grpc import InferenceServerClient, InferenceServerException

ROOT = Path(__file__).parents[2]


@pytest.fixture
def stock(server):
    with InferenceServerClient(server.url) as client:
        yield client
        client.stop_stream(cancel_requests=True)


def text(words):
    return tensors(TEXT=np.array([words.encode()], object))


def stream(stock, words, headers=None, **options):
    responses = queue.Queue()
    stock.start_stream(lambda result, error: responses.put(error or result), headers=headers)
    stock.async_stream_infer("dets_stream", text(words), **options)
    while True:
        yield responses.get(timeout=30)


def test_the_example_script_gets_audio(server):
    script = ROOT / "examples/stock_client.py"
    assert "affetto_" not in script.read_text()
    printed = subprocess.check_output([sys.executable, script, server.url, SENTENCE], timeout=60)
    whole, *chunks = (int(line.split()[1]) for line in printed.splitlines())
    assert whole > 2 * 22050
    assert sum(chunks) == pytest.approx(whole, rel=0.2)


def test_the_last_audio_is_the_final_response_even_when_an_empty_one_is_allowed(stock):
    for count, response in enumerate(stream(stock, SENTENCE, enable_empty_final_response=True)):
        assert response.as_numpy("AUDIO").size
        if response.get_response().parameters["triton_final_response"].bool_param:
            assert count > 1
            break


@pytest.mark.parametrize(
    ("headers", "status"),
    [({"triton_grpc_error": "true"}, "StatusCode.INVALID_ARGUMENT"), (None, None)],
)
def test_a_stream_error_has_a_status_only_with_the_header(stock, headers, status):
    error = next(stream(stock, "", headers))
    assert "INVALID_ARGUMENT: TEXT is empty" in error.message()
    assert error.status() == status


def test_many_stream_errors_with_the_header_do_not_crash_triton(server, stock):
    for _ in range(150):
        error = next(stream(stock, "", {"triton_grpc_error": "true"}))
        assert error.status() == "StatusCode.INVALID_ARGUMENT"
        stock.stop_stream(cancel_requests=True)
    assert metric(server.metrics_port, "affetto_requests_total", outcome="invalid") >= 150


def test_grpcs_default_receive_limit_refuses_long_audio(server):
    limited = InferenceServerClient(server.url, channel_args=[("grpc.enable_http_proxy", 0)])
    with limited, pytest.raises(InferenceServerException, match="RESOURCE_EXHAUSTED"):
        limited.infer("dets", text(f"{SENTENCE} " * 16))


def test_voices_needs_no_input(stock):
    catalogue = json.loads(stock.infer("voices", []).as_numpy("CATALOGUE")[0])
    assert catalogue["models"]["dets"]["voices"] == ["ljspeech"]
    assert catalogue["limits"]["max_text_characters"] >= 5000


def encoder_inputs(tokens, symbol):
    ones = np.ones((1, tokens), np.float32)
    return tensors(IDS=np.full((1, tokens), symbol, np.int32), TOKEN_MASK=ones, DURATION_NOISE=ones)


@pytest.fixture
def inner(scheduled):
    with InferenceServerClient(scheduled.triton_url) as client:
        yield client


def test_a_stage_refuses_shapes_past_its_profile(inner):
    with pytest.raises(InferenceServerException, match="the limit is"):
        inner.infer("dets_encoder", encoder_inputs(513, 1))


def test_a_bad_tensor_sent_to_a_stage_spares_its_batch(inner):
    failures = queue.Queue()
    for index in range(12):
        inner.async_infer(
            "dets_encoder",
            encoder_inputs(256, 9999 if index % 2 else 1),
            lambda result, error, index=index: failures.put((index, error is not None)),
        )
    assert dict(failures.get(timeout=30) for _ in range(12)) == {i: i % 2 for i in range(12)}


def test_control_apis_are_closed(stock, inner):
    for call in (
        stock.get_system_shared_memory_status,
        stock.get_log_settings,
        inner.get_log_settings,
    ):
        with pytest.raises(InferenceServerException, match="restricted"):
            call()

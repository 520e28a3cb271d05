"""Careless stock clients run beside seeded callers, who must get their own audio and no error.

Start `affetto serve`, and run `python -m affetto_benchmarks.stress.careless --seconds 600`.
"""

import argparse
import json
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import tritonclient.grpc as triton

from affetto_client import AffettoError, Audio, Client

MODEL, CONVERTER = "emoq_tts", "dualvc"
TEXTS = "Yes. No. Go.", "The ferry has left.", "Is it raining? It is."
HANG_S, CARELESS_CALLERS = 60.0, 3
TOLERANCE = 0.01
"""Of the signal. Another caller's audio differs by all of it."""


def _tensor(name: str, array: Any, datatype: str) -> list[Any]:
    (tensor := triton.InferInput(name, array.shape, datatype)).set_data_from_numpy(array)
    return [tensor]


def _text(words: str) -> list[Any]:
    return _tensor("TEXT", np.array([words.encode()], object), "BYTES")


def _be_careless(
    stock: Any, chance: random.Random, own_id: str, count: Callable[[str], None]
) -> None:
    def answered(result: Any, error: Any) -> None:
        if result and result.get_response().id != own_id:
            count("WRONG_AUDIO")

    if chance.random() < 0.2:
        with suppress(triton.InferenceServerException):
            stock.infer(MODEL, _text(TEXTS[0]), client_timeout=chance.uniform(0.001, 0.03))
        return
    stock.start_stream(
        answered, headers={"triton_grpc_error": "true"} if chance.random() < 0.7 else None
    )
    send = partial(stock.async_stream_infer, request_id=own_id)
    with suppress(triton.InferenceServerException):  # The stream may have failed already.
        if chance.random() < 0.3:
            pcm = _tensor("PCM", np.full(512, 0.1, np.float32), "FP32")
            for number in range(chance.randint(1, 4)):
                send(f"{CONVERTER}_stream", pcm, sequence_id=1, sequence_start=not number)
        else:
            model = chance.choice((MODEL, MODEL, f"{MODEL}_stream"))
            for words in (chance.choice(TEXTS), "", chance.choice(TEXTS))[: chance.randint(1, 3)]:
                send(model, _text(words))
    time.sleep(chance.uniform(0, 0.12))
    stock.stop_stream(cancel_requests=True)


def _seeded_calls(client: Client) -> list[Callable[[], Audio]]:
    source = client.synthesize(TEXTS[1], model=MODEL, seed=9, output_rate=16_000).samples

    def stream(text: str, seed: int) -> Audio:
        return Audio.join(client.stream(text, model=MODEL, seed=seed, timeout_s=HANG_S))

    def live() -> Audio:
        with client.live(model=CONVERTER, timeout_s=HANG_S) as conversion:
            return Audio.join(conversion.convert(np.array_split(source, 6)))

    whole = partial(client.synthesize, model=MODEL, timeout_s=HANG_S)
    calls: list[Callable[[], Audio]] = [live]
    for seed, text in enumerate(TEXTS):
        calls += partial(whole, text, seed=seed), partial(stream, text, seed)
    return calls


def _is_same(audio: Audio, expected: Audio) -> bool:
    ours, theirs = audio.samples, expected.samples
    return ours.shape == theirs.shape and (ours - theirs).std() <= TOLERANCE * theirs.std()


def run_careless(url: str, seconds: float, until_harm: bool = False) -> Counter[str]:
    """Count the `careless` calls, the seeded ones that were `right`, and each kind of harm."""
    outcomes, lock, over = Counter[str](), threading.Lock(), threading.Event()

    def count(outcome: str) -> None:
        with lock:
            outcomes[outcome] += 1
        if until_harm and outcome not in ("careless", "right"):
            over.set()

    def careless(seed: int) -> None:
        with triton.InferenceServerClient(url) as stock:
            chance = random.Random(seed)
            while not over.is_set():
                _be_careless(stock, chance, f"careless-{seed}", count)
                count("careless")

    def seeded(seed: int) -> None:
        chance = random.Random(seed)
        while not over.is_set():
            call, audio = chance.choice(expected)
            try:
                count("right" if _is_same(call(), audio) else "WRONG_AUDIO")
            except AffettoError as error:
                count(error.status)
                over.wait(0.1)

    with Client(url, retries=0) as client, ThreadPoolExecutor(CARELESS_CALLERS + 2) as pool:
        expected = [(call, call()) for call in _seeded_calls(client)]
        callers = [pool.submit(careless, seed) for seed in range(CARELESS_CALLERS)]
        callers += pool.submit(seeded, 0), pool.submit(seeded, 1)
        try:
            over.wait(seconds)
        finally:
            over.set()
        for caller in callers:
            caller.result()
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="127.0.0.1:8001", metavar="HOST:PORT")
    parser.add_argument("--seconds", type=float, default=600.0)
    print(json.dumps(run_careless(**vars(parser.parse_args()))))

"""TLS, the token, and what stays closed."""

import ssl
import subprocess
import urllib.error
import urllib.request

import numpy as np
import pytest
from helpers import affetto, metric, serving

from affetto_client import Client, Tls, UnauthenticatedError, UnavailableError

TOKEN = "a-token-for-the-tests"


def status(url, body=None, context=None, **headers):
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, body, headers), timeout=20, context=context
        ) as page:
            return page.status
    except urllib.error.HTTPError as error:
        return error.code


def test_the_token_guards_grpc_http_and_the_gateway(server, tmp_path):
    (tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n")
    with serving("--models=dualvc,emoq_tts", f"--token-file={tmp_path}/token") as served:
        for token in (None, "a-wrong-token-of-some-length"):
            with Client(served.url, token=token, retries=1000) as client:
                assert client.is_ready()
                for call in (
                    client.voices,
                    lambda: next(client.stream("Hello.", model="emoq_tts")),
                    lambda: client.live().send(np.zeros(512)),
                ):
                    with pytest.raises(UnauthenticatedError):
                        call()
        assert metric(served.metrics_port, "affetto_requests_total") == 0
        with Client(served.url, token=TOKEN) as client, client.live() as stream:
            assert next(client.stream("Hello.", model="emoq_tts")).seconds > 0.1
            assert stream.send(np.zeros(2560)).seconds > 0
        triton, ours = f"http://127.0.0.1:{served.http_port}/v2", {"affetto-token": TOKEN}
        infer = f"{triton}/models/voices/infer", b'{"inputs": []}'
        assert (status(*infer), status(*infer, **ours)) == (403, 200)
        for path in (
            "repository/models/hifigan/unload",
            "systemsharedmemory/unregister",
            "logging",
        ):
            assert status(f"{triton}/{path}", b"{}", **ours) == 403
        voices = f"http://127.0.0.1:{served.gateway_port}/v1/audio/voices"
        assert [status(voices, Authorization=f"Bearer {t}") for t in ("no", TOKEN)] == [401, 200]


def test_tls_covers_grpc_and_the_gateway(server, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    names = "-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"
    request = "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    options = "--models=emoq_tts", f"--tls-cert={certificate}", f"--tls-key={key}"
    with serving(*options) as served:
        for tls in (None, Tls()):
            with Client(served.url, tls=tls, retries=0) as client, pytest.raises(UnavailableError):
                client.voices()
        assert "slt" in affetto("voices", f"--url={served.url}", f"--tls-ca={certificate}").stdout
        context = ssl.create_default_context(cafile=certificate)
        url = f"https://127.0.0.1:{served.gateway_port}/v1/audio/speech"
        assert status(url, b'{"input": "Hello."}', context) == 200
        assert status(f"https://127.0.0.1:{served.http_port}/v2/health/ready", None, context) == 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host=0.0.0.0"], "--allow-anonymous"),
        (["--host="], "--allow-anonymous"),
        (["--token-file=short"], "16 to 512"),
        (["--tls-cert=short"], "both"),
        (["--tls-cert=short", "--tls-key=short"], "not a PEM"),
    ],
    ids=str,
)
def test_unsafe_settings_are_refused_before_anything_listens(tmp_path, options, cause):
    (tmp_path / "short").write_text("short")
    done = affetto("serve", *options, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr

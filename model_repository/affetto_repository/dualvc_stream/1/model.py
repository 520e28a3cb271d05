from affetto_server.runtime.live import LiveFront

TritonPythonModel = LiveFront

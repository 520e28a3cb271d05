from affetto_server.live import LiveFront

TritonPythonModel = LiveFront

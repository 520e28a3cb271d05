from affetto_server.runtime.requests import RequestFront

TritonPythonModel = RequestFront

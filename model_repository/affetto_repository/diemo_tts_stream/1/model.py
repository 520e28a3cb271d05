from affetto_server.front import RequestFront

TritonPythonModel = RequestFront

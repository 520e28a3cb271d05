from affetto_server.front import SpeechFront

TritonPythonModel = SpeechFront

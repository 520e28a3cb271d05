from affetto_server.voices import Voices

TritonPythonModel = Voices

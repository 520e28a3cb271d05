from affetto_server.runtime.catalogue import Voices

TritonPythonModel = Voices

from affetto_server.runtime.regulator import PitchRegulator

TritonPythonModel = PitchRegulator

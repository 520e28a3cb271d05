from affetto_server.regulator import PitchRegulator

TritonPythonModel = PitchRegulator

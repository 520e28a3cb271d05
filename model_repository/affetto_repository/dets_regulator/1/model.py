from affetto_server.runtime.regulator import PriorRegulator

TritonPythonModel = PriorRegulator

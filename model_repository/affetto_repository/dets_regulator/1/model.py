from affetto_server.regulator import PriorRegulator

TritonPythonModel = PriorRegulator

"""The Python models and the ONNX backend. They run only inside Triton's processes."""

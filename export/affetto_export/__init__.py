"""From checkpoints to a Triton model repository: ONNX graphs and TensorRT engines."""

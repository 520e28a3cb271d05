"""TensorRT engines: building them, checking them, and keeping them fresh."""

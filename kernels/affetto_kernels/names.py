"""What the operator is called in an ONNX graph. The plugin has the same name."""

DOMAIN = "affetto"
OPERATOR = "GatedCrossAttention"

"""The bundled models' graphs without their weights, and how weights are bound to them."""

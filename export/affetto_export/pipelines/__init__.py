"""One module for each model, with `load(checkpoint) -> Exportable`."""

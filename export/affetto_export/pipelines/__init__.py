"""One module for each pipeline, with `load(checkpoint) -> Exportable`."""

"""The layers and networks that several pipelines use."""

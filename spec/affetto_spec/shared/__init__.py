"""The contracts that several pipelines share: the mel, the vocoder, noise and windows."""

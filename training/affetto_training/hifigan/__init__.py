"""Training the shared vocoder."""

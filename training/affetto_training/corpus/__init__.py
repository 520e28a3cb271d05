"""From recordings on disk to features and alignments."""

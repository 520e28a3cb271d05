"""Training the classifier that tells homographs apart."""

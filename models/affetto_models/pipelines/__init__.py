"""Each subpackage holds the networks of one pipeline."""

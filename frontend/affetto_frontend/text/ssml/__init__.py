"""SSML is parsed into the same document that plain text becomes."""

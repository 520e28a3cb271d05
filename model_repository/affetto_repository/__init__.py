"""The checked-in Triton model repository, which `affetto export` fills with graphs."""

"""What the launcher and Triton's processes share while a server runs."""

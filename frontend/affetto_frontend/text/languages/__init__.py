"""Which language a text is read in, by which voice, and by which rules."""

"""These rules read whatever is written with digits or Roman numerals."""

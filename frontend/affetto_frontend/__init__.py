"""The text and audio front ends, which training and serving share."""

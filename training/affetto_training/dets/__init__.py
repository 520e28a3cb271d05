"""Distilling a Piper voice into DETS."""

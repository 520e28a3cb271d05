"""DETS: end-to-end speech by hierarchical diffusion GANs (ICASSP 2024)."""

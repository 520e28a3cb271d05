"""DiffEmotionVC's gated cross-attention: the PyTorch reference, and its fused CUDA form."""

"""DiffEmotionVC: dual-granularity emotion conversion by diffusion (Interspeech 2025)."""

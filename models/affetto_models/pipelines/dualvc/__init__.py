"""DualVC: dual-mode voice conversion, live or whole (Interspeech 2023)."""

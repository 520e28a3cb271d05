"""HiFi-GAN, the vocoder that all mel pipelines share."""

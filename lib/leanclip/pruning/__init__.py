"""Ways to keep few inputs: DeepLIFT, LEAN, CLIP, recursive elimination, distillation."""

"""Training in PyTorch. This file has no imports, so that importing `settings` does not load PyTorch."""

"""Front ends for sampled signals."""

"""Sources of samples for the encoder."""

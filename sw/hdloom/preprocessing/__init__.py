"""Convert input values to the 8-bit features that the encoder takes."""

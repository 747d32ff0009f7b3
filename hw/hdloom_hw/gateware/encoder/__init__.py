"""The systolic array that multiplies samples by the encoder weights, and its sequencers."""

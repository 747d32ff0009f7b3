"""Generic pipeline, memory and arithmetic building blocks."""

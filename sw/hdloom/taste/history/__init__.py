"""Read and edit tasting histories."""

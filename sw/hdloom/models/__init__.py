"""The trained classifier, its file format and incremental updates."""

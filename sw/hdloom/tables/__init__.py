"""Read and edit CSV, xlsx, Parquet and JSON tables."""

"""Top-level modules that integrate the accelerator into a Zynq-7000 design."""

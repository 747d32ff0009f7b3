"""AXI3 masters and the register slave."""

"""AXI protocol checkers."""

"""cocotb testbenches, which tests/sim/test_cocotb.py runs."""

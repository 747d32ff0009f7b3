"""The cocotb device."""

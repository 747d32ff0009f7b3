"""A placer for nextpnr-xilinx's packed netlist."""

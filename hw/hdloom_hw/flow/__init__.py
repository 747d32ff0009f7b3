"""Build flows that convert the Amaranth design to Verilog, a netlist or a bitstream."""

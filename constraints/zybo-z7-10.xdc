# With no block design, nothing else constrains FCLK0.
create_clock -name fclk -period 10.000 [get_nets fclk]
set_property PACKAGE_PIN M14 [get_ports led0]
set_property IOSTANDARD LVCMOS33 [get_ports led0]
set_property PACKAGE_PIN M15 [get_ports led1]
set_property IOSTANDARD LVCMOS33 [get_ports led1]
set_property PACKAGE_PIN G14 [get_ports led2]
set_property IOSTANDARD LVCMOS33 [get_ports led2]

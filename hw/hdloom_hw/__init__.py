"""The accelerator in Amaranth, and the flows that build it."""

from hdloom.support.interpreter import check_host_python

check_host_python("building or simulating the accelerator")

ACCELERATOR_MODULE_NAME = "hdloom_accelerator"

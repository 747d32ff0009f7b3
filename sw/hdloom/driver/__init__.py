"""The accelerator's driver, and the device interface that boards and simulators implement."""

"""The PYNQ back end."""

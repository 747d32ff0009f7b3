"""Entry point of `python -m hdloom`."""

from hdloom.cli.main import main

main(prog_name="hdloom")

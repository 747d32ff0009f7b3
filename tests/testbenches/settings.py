"""Simulation is slow, so the longest tests run a subset of their cases unless HDLOOM_THOROUGH is set."""

import os

THOROUGH = bool(os.environ.get("HDLOOM_THOROUGH"))

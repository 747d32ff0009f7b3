import pytest
from amaranth.sim import Simulator


@pytest.fixture
def simulate():
    """Return a function that runs `testbench` to completion in Amaranth's simulator, at 100 MHz."""

    def run_testbenches(design, testbench, *background_testbenches):
        simulator = Simulator(design)
        simulator.add_clock(1e-8)
        simulator.add_testbench(testbench)
        for background_testbench in background_testbenches:
            simulator.add_testbench(background_testbench, background=True)
        simulator.run()

    return run_testbenches

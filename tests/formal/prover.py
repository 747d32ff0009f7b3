"""Bounded model checking with the SAT solver of Yosys's ABC."""

import re

from amaranth import Cat, ClockDomain, Signal
from amaranth.back import rtlil

from hdloom_hw.flow.tools import Tool, find_tool

_AIGER_SCRIPT = (
    "read_rtlil design.il; hierarchy -top top; proc; flatten; memory_collect; memory_map; opt_clean; "
    "techmap; dffunmap; setundef -zero -undriven; aigmap; opt_clean; write_aiger -zinit design.aig"
)


def find_reachable_events(harness, events, cycle_count, work_directory):
    """Return the names of the `events` that are reachable within `cycle_count` under the assumptions."""
    m = harness.m
    m.domains.sync = domain = ClockDomain(reset_less=True)
    previously_violated, event_outputs = Signal(), Signal(len(events))
    assumption_violated = previously_violated | Cat(harness.assumptions).any()
    m.d.sync += previously_violated.eq(assumption_violated)
    m.d.comb += event_outputs.eq(Cat(event & ~assumption_violated for event in events.values()))
    (work_directory / "design.il").write_text(
        rtlil.convert(m, ports=[domain.clk, *harness.inputs, event_outputs])
    )

    yosys = find_tool("yosys")
    yosys.run_command(["-p", _AIGER_SCRIPT], work_directory, "Converting the design to AIGER")
    script = f"read design.aig; strash; scorr; dc2; bmc3 -g -a -F {cycle_count}"
    stdout = Tool(yosys.path.with_name("yosys-abc")).run_command(
        ["-c", script], work_directory, "Running the bounded model check"
    )
    # A solver that terminated early would also report no events, so check that it reached the bound.
    assert re.search(rf"(in|after) {cycle_count} frames|outputs are found to be SAT", stdout), stdout
    return {list(events)[int(index)] for index in re.findall(r"Output +(\d+) was asserted", stdout)}

"""Bounded proofs that the masters and the slave satisfy the AXI3 rules for every compliant peer."""

import inspect

import pytest

from formal.harnesses import (
    build_read_master_harness,
    build_register_slave_harness,
    build_write_master_harness,
)
from formal.prover import find_reachable_events
from hdloom_hw.gateware.axi import read_master, register_slave, skid_buffer, write_master

CYCLE_BOUNDS = {
    build_read_master_harness: 48,
    build_write_master_harness: 72,
    build_register_slave_harness: 20,
}


@pytest.fixture(autouse=True)
def short_queue(monkeypatch):
    """Shorten the write queue. At one word per cycle, no proof is long enough to fill even this depth."""
    monkeypatch.setattr(write_master, "_QUEUE_BEATS", 48)


@pytest.mark.parametrize("build_harness", CYCLE_BOUNDS)
def test_component_satisfies_assertions_and_reaches_covers(build_harness, tmp_path):
    harness = build_harness()
    events = harness.assertions | harness.covers
    reachable = find_reachable_events(harness, events, CYCLE_BOUNDS[build_harness], tmp_path)
    assert reachable == set(harness.covers)


@pytest.mark.parametrize(
    ("build_harness", "definition", "original", "mutated", "assertion"),
    [
        (
            build_read_master_harness,
            read_master.ReadMaster,
            "m.If(bus.arready)",
            "m.If(1)",
            "ar_holds_until_ready",
        ),
        (
            build_read_master_harness,
            read_master.BurstSplitter,
            "remaining.beat_count <= beats_to_boundary",
            "remaining.beat_count <= 16",
            "ar_stays_within_4_kib",
        ),
        (
            build_write_master_harness,
            write_master.WriteMaster,
            "written_bursts >= self.capacity",
            "written_bursts > self.capacity",
            "writes_stay_within_buffer",
        ),
        (
            build_register_slave_harness,
            register_slave.RegisterSlave,
            "remaining_beats == 0",
            "remaining_beats <= 1",
            "rlast_is_on_the_last_beat",
        ),
        (
            build_register_slave_harness,
            skid_buffer.connect_with_skid_buffers,
            "~advance | source_valid",
            "source_valid",
            "b_holds_until_ready",
        ),
    ],
)
def test_proof_finds_violation_in_mutated_component(
    build_harness, definition, original, mutated, assertion, monkeypatch, tmp_path
):
    module, source = inspect.getmodule(definition), inspect.getsource(definition)
    assert source.count(original) == 1
    namespace = dict(vars(module))
    exec(source.replace(original, mutated), namespace)
    monkeypatch.setattr(module, definition.__name__, namespace[definition.__name__])
    harness = build_harness()
    events = {assertion: harness.assertions[assertion]}
    assert find_reachable_events(harness, events, CYCLE_BOUNDS[build_harness], tmp_path) == {assertion}

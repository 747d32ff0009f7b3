import cProfile
import pstats

import numpy as np
import pytest

from hdloom import Accelerator, HdloomError
from hdloom.core.registers import Register
from hdloom.driver.board.processing_system import PynqBuffer


def test_model_reload_needs_no_download(board, accelerator, make_model, make_samples):
    for feature_count, dim, weight_bits in ((24, 16, 8), (300, 130, 2), (5, 8, 1)):
        model, x = make_model(feature_count, dim, weight_bits), make_samples(21, feature_count)
        accelerator.load(model)
        for method in ("predict", "scores", "codes"):
            result = getattr(accelerator, method)(x)
            assert type(result) is np.ndarray
            assert (result == getattr(model, method)(x)).all()
    assert [kind for kind, _ in board.events].count("download") == 1
    assert min(size for kind, size in board.events if kind == "allocate") >= 8192


@pytest.mark.parametrize("omitted_method", ["flush_cache", "invalidate_cache"])
def test_omitted_cache_operation_corrupts_results(
    accelerator, model, make_samples, monkeypatch, omitted_method
):
    assert (accelerator.scores(make_samples(5)) == model.scores(make_samples(5))).all()
    monkeypatch.setattr(PynqBuffer, omitted_method, lambda *_: None)
    assert (accelerator.scores(make_samples(4)) != model.scores(make_samples(4))).any()


@pytest.mark.parametrize("sample_count", [1, 17, 500, 3001])
def test_repeated_call_needs_few_accesses_and_no_allocation(
    board, accelerator, make_model, make_samples, sample_count
):
    model, x = make_model(100, 8, 1), make_samples(sample_count, 100)
    accelerator.load(model).predict(x)
    board.events.clear()
    assert (accelerator.predict(x) == model.predict(x)).all()
    accesses = [event for event in board.events if event[0] in ("read", "write")]
    assert len([access for access in accesses if access != ("read", Register.STATUS)]) <= 8
    assert "allocate" not in dict(board.events)


def test_python_call_count_is_independent_of_sample_count(
    board, accelerator, make_model, make_samples, monkeypatch
):
    def count_calls(sample_count):
        x, profile = make_samples(sample_count, 5), cProfile.Profile()
        accelerator.predict(x)
        profile.runcall(accelerator.predict, x)
        return pstats.Stats(profile).total_calls

    accelerator.load(make_model(5, 8, 1))
    board.on_wait = lambda: board.fpga.wait_cycles(20_000)  # so that both calls poll once
    assert count_calls(1000) - count_calls(10) < 20


def test_transfers_overlap_computation(board, accelerator, make_model, make_samples):
    model, x = make_model(100, 8, 1), make_samples(3001, 100)
    assert (accelerator.load(model).scores(x) == model.scores(x)).all()
    events_while_busy = {kind for kind, was_busy in board.events if was_busy is True}
    assert events_while_busy == {"flush", "invalidate"}
    with pytest.raises(HdloomError, match="count_cycles=True"):
        accelerator.counters()


def test_count_cycles_enables_counters_for_large_call(board, make_model, make_samples):
    with Accelerator("pynq", count_cycles=True) as accelerator:
        accelerator.load(make_model(100, 8, 1)).predict(make_samples(3001, 100))
        assert accelerator.counters()["encoding"] == 188 * 5 * 8


def test_batch_larger_than_memory_pool_is_split(board, accelerator, model, make_samples):
    board.pool_bytes = 48 << 10
    assert (accelerator.scores(make_samples(2001)) == model.scores(make_samples(2001))).all()
    accelerator.close()
    assert board.buffer_sizes == {}


def test_driver_recovers_from_allocation_failure(board, accelerator, model, make_samples):
    board.pool_bytes = 16 << 10
    with pytest.raises(HdloomError, match="could not allocate"):
        accelerator.predict(make_samples(100))
    board.pool_bytes = 1 << 20
    assert (accelerator.predict(make_samples(100)) == model.predict(make_samples(100))).all()


def test_unaddressable_buffer_is_rejected(board, accelerator, make_samples):
    board.address_offset = 1 << 32
    with pytest.raises(HdloomError, match="outside the accelerator's address range"):
        accelerator.predict(make_samples(1))
    assert len(board.buffer_sizes) == 1

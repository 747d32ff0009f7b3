"""The `board` fixture fails any test that frees or downloads during a job, or accesses another design."""

import gc
import multiprocessing
import os
import signal
import threading
import weakref
from pathlib import Path

import pynq
import pytest

from board.fake_board import write_bitstream
from hdloom import Accelerator, HdloomError


@pytest.fixture(autouse=True)
def default_signal_handlers():
    """Restore the defaults: a background job inherits an ignored SIGINT, and under nohup also SIGHUP."""
    default_handlers = {signal.SIGINT: signal.default_int_handler, signal.SIGHUP: signal.SIG_DFL}
    inherited_handlers = {
        signal_number: signal.signal(signal_number, handler)
        for signal_number, handler in default_handlers.items()
    }
    yield
    for signal_number, handler in inherited_handlers.items():
        signal.signal(signal_number, handler)


def run_in_child_process(program):
    """Run `program` in a forked child, which shares the fake board, and return its exit code."""
    process = multiprocessing.get_context("fork").Process(target=program)
    process.start()
    process.join(60)
    return process.exitcode


def load_another_overlay():
    """Download a design other than the accelerator."""
    pynq.Bitstream(str(write_bitstream(Path("other.bit").resolve(), b"another."))).download()


def schedule_during_job(board, action):
    """Call `action` one time, while the next job is running."""

    def call_action_if_busy():
        if board.is_busy:
            board.on_wait = lambda: None
            action()

    board.on_wait = call_action_if_busy


@pytest.fixture
def kill_child_during_job(board, model, make_samples):
    """A function that makes a child process receive a given signal during a job."""

    def kill_child(signal_number):
        def run_child():
            accelerator = Accelerator("pynq").load(model)
            schedule_during_job(board, lambda: os.kill(os.getpid(), signal_number))
            accelerator.predict(make_samples(2000))

        assert run_in_child_process(run_child) == -signal_number

    return kill_child


def test_keyboard_interrupt_aborts_job_and_driver_recovers(board, accelerator, model, make_samples):
    schedule_during_job(board, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        accelerator.predict(make_samples(2000))
    assert not board.is_busy
    assert (accelerator.scores(make_samples(40)) == model.scores(make_samples(40))).all()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_signal_aborts_job_before_exit(board, kill_child_during_job, signal_number):
    kill_child_during_job(signal_number)
    assert not board.is_busy


def test_open_preserves_existing_signal_handler(board):
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    Accelerator("pynq").close()
    assert signal.signal(signal.SIGHUP, previous_handler) == signal.SIG_IGN


def test_exit_aborts_job_of_daemon_thread(board, model, make_samples):
    def run_child():
        # A forked child skips exit handlers. Run only its own: the parent's would stop the simulator.
        for finaliser in list(weakref.finalize._registry):
            finaliser.atexit = False
        accelerator = Accelerator("pynq").load(model)
        job_started = threading.Event()
        schedule_during_job(board, lambda: (job_started.set(), threading.Event().wait()))
        threading.Thread(target=accelerator.predict, args=[make_samples(2000)], daemon=True).start()
        job_started.wait()
        weakref.finalize._exitfunc()

    assert run_in_child_process(run_child) == 0
    assert not board.is_busy


def test_orphaned_job_is_aborted_before_download(board, kill_child_during_job, model, make_samples):
    kill_child_during_job(signal.SIGKILL)
    assert board.is_busy
    with Accelerator("pynq") as accelerator:
        assert (accelerator.load(model).scores(make_samples(40)) == model.scores(make_samples(40))).all()


def test_orphaned_job_is_ignored_after_reconfiguration(board, kill_child_during_job):
    kill_child_during_job(signal.SIGKILL)
    board.fpga.wait_cycles(100_000)
    load_another_overlay()
    Accelerator("pynq").close()
    assert [kind for kind, _ in board.events][:2] == ["download", "download"]


def test_hung_job_prevents_free_and_download(board, accelerator, make_samples):
    board.is_hung = True
    with pytest.raises(HdloomError, match=r"still busy .* outstanding"):
        accelerator.predict(make_samples(1))
    with pytest.raises(HdloomError, match="power-cycle it"):
        accelerator.predict(make_samples(1))
    accelerator.close()
    with pytest.raises(HdloomError, match="power-cycle it"):
        Accelerator("pynq")
    accelerator._driver = None
    gc.collect()
    assert len(board.buffer_sizes) == 3


def test_lock_excludes_second_process_until_close(accelerator, model, make_samples):
    def check_open_fails():
        with pytest.raises(HdloomError, match=f"another process .id {os.getppid()}"):
            Accelerator("pynq")

    assert run_in_child_process(check_open_fails) == 0
    assert (accelerator.predict(make_samples(3)) == model.predict(make_samples(3))).all()
    accelerator.close()
    assert run_in_child_process(lambda: Accelerator("pynq").close()) == 0


def test_garbage_collection_releases_buffers_and_lock(board, model, make_samples):
    Accelerator("pynq").load(model).predict(make_samples(3))
    assert board.buffer_sizes == {}
    assert run_in_child_process(lambda: Accelerator("pynq").close()) == 0


def test_forked_child_termination_does_not_abort_parent_job(board, accelerator, model, make_samples):
    schedule_during_job(board, lambda: run_in_child_process(lambda: signal.raise_signal(signal.SIGTERM)))
    assert (accelerator.predict(make_samples(100)) == model.predict(make_samples(100))).all()


@pytest.mark.parametrize(
    "load_overlay", [load_another_overlay, lambda: run_in_child_process(load_another_overlay)]
)
def test_overlay_change_is_detected_before_any_access(board, accelerator, model, make_samples, load_overlay):
    accelerator.predict(make_samples(3))
    load_overlay()
    for call in (
        lambda: accelerator.predict(make_samples(3)),
        accelerator.counters,
        lambda: accelerator.load(model),
    ):
        with pytest.raises(HdloomError, match="another overlay"):
            call()


def test_clock_change_prevents_next_job(board, accelerator, make_samples):
    pynq.Clocks.fclk0_mhz = 200
    with pytest.raises(HdloomError, match="clock has been changed"):
        accelerator.predict(make_samples(3))

from functools import partial

import torch
from sklearn.datasets import load_wine

from hdloom import TrainableHD
from hdloom.training.tuned.learner import TunedLearner


def test_fit_uses_one_thread_and_restores_thread_count_for_small_model(monkeypatch, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    thread_counts, run_epoch = set(), TunedLearner.run_epoch

    def record_thread_count(*arguments):
        thread_counts.add(torch.get_num_threads())
        return run_epoch(*arguments)

    monkeypatch.setattr(TunedLearner, "run_epoch", record_thread_count)
    TrainableHD(32, epochs=2).fit(*load_wine(return_X_y=True))
    assert (thread_counts, torch.get_num_threads()) == ({1}, 2)

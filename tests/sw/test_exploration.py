import joblib

from hdloom import TrainableHD
from hdloom.exploration import Candidate, explore, fastest_reaching
from hdloom.performance.estimate import Estimate
from support.machine_table import generate_machine_rows


def test_fastest_reaching_prefers_accuracy_within_cycle_tolerance():
    candidates = [
        Candidate(None, accuracy, Estimate(1, cycle_count, "memory"))
        for accuracy, cycle_count in ((0.72, 1000), (0.87, 1004), (0.95, 1500))
    ]
    _, tied_candidate, slow_candidate = candidates
    selected_candidates = [fastest_reaching(candidates, min_accuracy) for min_accuracy in (0.7, 0.9, 0.99)]
    assert selected_candidates == [tied_candidate, slow_candidate, None]


def test_explore_gives_identical_results_in_worker_processes():
    rows = generate_machine_rows()
    x, y = [[float(row[2]), float(row[3])] for row in rows], [row[5] for row in rows]

    def run_exploration():
        candidates = explore(TrainableHD(epochs=3, random_state=0), x, y, dims=(16, 32), weight_bits=(2,))
        return [candidate.to_dict() for candidate in candidates]

    with joblib.parallel_config("loky", n_jobs=2):
        parallel_results = run_exploration()
    assert parallel_results == run_exploration()

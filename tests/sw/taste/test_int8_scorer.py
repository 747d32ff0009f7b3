import json
from contextlib import closing

import numpy as np
import pytest

from hdloom.driver.backends import open_driver
from hdloom.driver.driver import Driver
from hdloom.taste import Int8Scorer, Profile, ScoringRule, compare_with_reference, score_profiles
from support.cli_runner import run_cli, run_cli_expecting_error

INPUT_FILES = ("teas.safetensors", "tastings.csv")
SIMULATOR_FLAGS = ("--backend", "verilator", "--config", "tiny")


def test_int8_products_approximate_float_for_any_batch_size(catalogue, profile, monkeypatch):
    queries = catalogue.compute_unit_vectors([0, 20])
    single_batch_products = Int8Scorer(catalogue).compute_dot_products(queries)
    monkeypatch.setattr("hdloom.taste.ranking.int8_scorer._BATCH_BYTES", 5 * catalogue.schema.dim)
    monkeypatch.setattr("hdloom.taste.ranking.int8_scorer._MAX_CACHE_BYTES", 0)
    assert np.array_equal(Int8Scorer(catalogue).compute_dot_products(queries), single_batch_products)
    assert 0 < np.abs(single_batch_products - catalogue.compute_dot_products(queries)).max() < 0.003


def test_accelerator_matches_integer_reference_for_multiple_profiles(catalogue, profile):
    profiles = [
        Profile(catalogue, profile.tastings[:tasting_count], ScoringRule(prototypes=prototype_count))
        for tasting_count in (0, 3, 10)
        for prototype_count in (1, 2)
    ]
    with closing(open_driver("verilator", "tiny")) as driver:
        comparison = compare_with_reference(profiles, driver)
        (_, simulated), (_, reference) = (
            next(score_profiles([profile], Int8Scorer(catalogue, scorer_driver)))
            for scorer_driver in (driver, None)
        )
    assert comparison.sum_count == 10 * len(catalogue) and comparison.mismatch_count == 0
    assert 0 < comparison.max_score_error < 0.003 and np.array_equal(simulated, reference)


@pytest.mark.parametrize("command", [("recommend", *INPUT_FILES), ("similar", INPUT_FILES[0], "Sencha")])
def test_simulator_backend_output_matches_int8_output(working_directory, command):
    float_output, int8_output, simulated = (
        json.loads(run_cli("taste", *command, "--json", *flags))
        for flags in ((), ("--int8",), SIMULATOR_FLAGS)
    )
    assert simulated == int8_output != float_output


def test_compare_fails_on_mismatched_sum(working_directory, monkeypatch):
    assert (
        json.loads(run_cli("taste", "compare", *INPUT_FILES, *SIMULATOR_FLAGS, "--json"))["mismatches"] == 0
    )
    original_run = Driver.run_inference
    monkeypatch.setattr(Driver, "run_inference", lambda *args, **options: original_run(*args, **options) + 1)
    run_cli_expecting_error("taste", "compare", *INPUT_FILES, *SIMULATOR_FLAGS)

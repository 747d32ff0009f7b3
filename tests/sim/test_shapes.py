"""Compare every output of the Verilator simulation with the reference, on several configurations."""

import numpy as np
import pytest

from hdloom.core.limits import MAX_CLASSES, MAX_DIM, MAX_FEATURES, WEIGHT_BITS
from hdloom.core.model_image import plan_slices
from hdloom.core.registers import OutputKind
from hdloom.verification.output_checks import check_outputs
from hdloom.verification.random_jobs import generate_random_job
from support.corner_cases import (
    CORNER_CASES,
    generate_tie_jobs,
    make_max_score_job,
    make_max_sum_job,
    make_seeded_job,
)
from testbenches.settings import THOROUGH


@pytest.mark.parametrize("name", CORNER_CASES)
def test_outputs_match_on_corner_cases(driver, name):
    jobs = list(CORNER_CASES[name](driver.config))
    assert jobs
    for job in jobs:
        check_outputs(driver, *job)


@pytest.mark.parametrize("seed", range(8))
def test_outputs_match_on_random_jobs(driver, seed):
    check_outputs(driver, *generate_random_job(np.random.default_rng(seed), driver.config))


def test_outputs_match_at_max_dim(driver):
    model, samples = make_seeded_job(feature_count=3, dim=MAX_DIM, class_count=2, weight_bits=1)
    assert len(plan_slices(model, driver.config)) >= 32
    check_outputs(driver, model, samples, [OutputKind.CODES, OutputKind.LABELS])


@pytest.mark.parametrize("weight_bits", WEIGHT_BITS)
def test_outputs_match_on_extreme_values_at_max_features(driver, weight_bits):
    check_outputs(driver, *make_max_sum_job(MAX_FEATURES, weight_bits), [OutputKind.SUMS, OutputKind.CODES])


def test_outputs_match_on_extreme_values_at_max_dim_and_classes(driver):
    check_outputs(driver, *make_max_score_job(MAX_DIM, MAX_CLASSES), [OutputKind.SCORES])


@pytest.mark.skipif(not THOROUGH, reason="takes minutes: set HDLOOM_THOROUGH")
@pytest.mark.parametrize("driver", ["tiny"], indirect=True)
def test_outputs_match_on_extreme_values_at_all_limits(driver):
    check_outputs(driver, *make_max_sum_job(MAX_FEATURES, 8, MAX_DIM, MAX_CLASSES), [OutputKind.SCORES])


def test_ties_resolve_to_plus_one_and_lowest_class_index(driver):
    for model, samples in generate_tie_jobs(driver.config):
        driver.load_model(model)
        assert driver.compute_codes(samples).tolist() == [[1, -1] * 8]
        assert driver.compute_labels(samples).tolist() == [1]

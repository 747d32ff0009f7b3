"""Load a mutated model into the device, and compare the results with the original model's."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from hdloom.driver.backends import open_driver
from hdloom.verification.comparison import compare_with_reference
from support.corner_cases import make_seeded_job

MODEL, SAMPLES = make_seeded_job(feature_count=6, dim=70, class_count=3, sample_count=40)
ROW_INDEX = 21


@pytest.fixture
def driver():
    with closing(open_driver("verilator", "tiny")) as verilator_driver:
        yield verilator_driver


def compare_mutated_model(driver, model, samples, **mutations):
    original_load = driver.load_model
    driver.load_model = lambda _: original_load(replace(model, **mutations))
    return compare_with_reference(model, samples, driver)


def copy_with_value(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def test_mutated_weight_is_located_in_sums(driver):
    samples = copy_with_value(np.zeros((40, 6), np.int8), (slice(ROW_INDEX, None), 2), 10)
    model = replace(
        MODEL,
        encoder_weights=copy_with_value(MODEL.encoder_weights, (2, 66), 5),
        thresholds=np.zeros(70, np.int32),
    )
    result = compare_mutated_model(
        driver, model, samples, encoder_weights=copy_with_value(model.encoder_weights, (2, 66), -5)
    )
    assert result.mismatched_indices.tolist() == list(range(ROW_INDEX, 40))
    assert str(result.first_mismatch) == "sample 22, in the sums: dimension 66 is -50, not 50"


def test_mutated_threshold_is_located_in_codes(driver):
    model = replace(MODEL, thresholds=MODEL.compute_sums(SAMPLES)[ROW_INDEX])
    result = compare_mutated_model(driver, model, SAMPLES, thresholds=model.thresholds + (np.arange(70) == 9))
    assert str(result.first_mismatch) == "sample 22, in the codes: dimension 9 is -1, not 1"


def test_mutated_bias_is_located_in_scores(driver):
    mismatch = compare_mutated_model(
        driver, MODEL, SAMPLES, bias=MODEL.bias + (np.arange(3) == 2)
    ).first_mismatch
    assert (mismatch.sample_number, mismatch.stage, mismatch.index) == (1, "scores", 2)
    assert mismatch.device_value - mismatch.reference_value == 1


def test_transient_label_error_is_reported_as_not_reproducible(driver):
    def run_with_transient_error(samples, output, original_run=driver.run_inference, **options):
        rows = original_run(samples, output, **options)
        if len(samples) == len(SAMPLES):
            rows[ROW_INDEX, -1] = 7
        return rows

    driver.run_inference = run_with_transient_error
    expected_label = MODEL.compute_labels(SAMPLES)[ROW_INDEX]
    message = str(compare_with_reference(MODEL, SAMPLES, driver).first_mismatch)
    assert message.startswith(
        f"sample 22, in the labels: the label is 7, not {expected_label}. A rerun matched"
    )


def test_counters_exclude_diagnostic_reruns(driver):
    expected = compare_with_reference(MODEL, SAMPLES, driver).counters["encoding"]
    assert compare_mutated_model(driver, MODEL, SAMPLES, bias=MODEL.bias + 1).counters["encoding"] == expected

import numpy as np
import pandas as pd
import pytest

from hdloom import Model
from hdloom.support.errors import InputError
from support.machine_table import HEADER, generate_machine_rows
from support.paths import FILES_DIRECTORY


@pytest.fixture
def model():
    return Model.load(FILES_DIRECTORY / "machines-v1.safetensors")


@pytest.fixture
def frame():
    return pd.DataFrame(generate_machine_rows(30, seed=1), columns=HEADER).astype(
        {"temp_c": float, "pressure": float}
    )


def test_version_1_model_reproduces_predictions_and_scores(model, frame):
    assert model.predict(frame).tolist() == frame.state.tolist()
    assert model.scores(frame)[0].tolist() == [-2426, 2331, 351]


def test_model_matches_data_frame_columns_by_name(model, frame):
    reordered = frame[frame.columns[::-1]].rename(columns={"temp_c": " Temp C"}).convert_dtypes()
    assert np.array_equal(model.quantise(reordered), model.quantise(frame))
    with pytest.raises(InputError, match="lacks the model's 'pressure'"):
        model.predict(frame.drop(columns="pressure"))


def test_model_imputes_missing_data_frame_values(model, frame):
    incomplete_frame = frame.convert_dtypes()
    incomplete_frame.loc[0, "pressure"] = pd.NA
    frame.loc[0, "pressure"] = model.preprocessor.fill[1]
    assert np.array_equal(model.quantise(incomplete_frame), model.quantise(frame))


def test_probabilities_sum_to_one_and_match_predictions(model, frame):
    probabilities = model.predict_proba(frame)
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert np.array_equal(model.classes[probabilities.argmax(axis=1)], model.predict(frame))

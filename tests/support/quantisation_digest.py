"""A CSV file whose quantised features must be identical on the host and on the board.

The host parses it with NumPy, and the board with the `csv` module.
"""

import hashlib
import random

import numpy as np

from hdloom import Model
from hdloom.core.integer_model import IntegerModel
from hdloom.datasets.batches import read_samples
from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.signals.front_end import FrontEnd

# Keyed by the number of signal windows in a row.
EXPECTED_DIGESTS = {0: "5d82b0927ec99923", 2: "c0abccead4d949a7"}
_INPUT_COUNT = 24


def compute_quantisation_digest(output_directory, spectrum_channel_count):
    """Write the CSV file, and return a SHA-256 prefix of its quantised features.

    The file spans several blocks, and contains rounding ties, missing values and out-of-range values.
    """
    rng = random.Random(0)
    edge_cases = ["", "NA", "1e300", "-1e30", "0,125", "-0,375", "12", "1,5E-3"]

    def generate_cell(row_index):
        if row_index % 1000 == 7:
            return edge_cases[int(rng.random() * len(edge_cases))]
        return repr(80 * rng.random() - 40).replace(".", ",")

    header = [f"f{index}" for index in range(_INPUT_COUNT)]
    rows = [[generate_cell(row_index) for _ in range(_INPUT_COUNT)] for row_index in range(12_000)]
    path = output_directory / "readings.csv"
    path.write_bytes("".join(";".join(row) + "\r\n" for row in [header, *rows]).encode("utf-8-sig"))

    front_end = FrontEnd(spectrum_channel_count)
    feature_count = front_end.count_features(_INPUT_COUNT)
    zero = np.zeros(1, np.int32)
    integer = IntegerModel(np.ones((feature_count, 1), np.int8), zero, np.ones((1, 1), np.int8), zero)
    preprocessor = Preprocessor(
        np.arange(feature_count) / 4, np.full(feature_count, 4.0), np.full(_INPUT_COUNT, 0.3), front_end
    )
    model = Model(integer, preprocessor, np.array(["only"]), tuple(header))
    return hashlib.sha256(model.quantise(read_samples(path, model.schema)).tobytes()).hexdigest()[:16]

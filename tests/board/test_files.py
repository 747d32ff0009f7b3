import json

import pytest

from board.cli_runner import invoke_cli
from support.quantisation_digest import EXPECTED_DIGESTS, compute_quantisation_digest
from support.teas import TASTINGS_PATH, VERSION_1_CATALOGUE_PATH


@pytest.mark.parametrize("spectrum", EXPECTED_DIGESTS)
def test_csv_quantises_to_same_bytes_as_on_host(tmp_path, spectrum):
    assert compute_quantisation_digest(tmp_path, spectrum) == EXPECTED_DIGESTS[spectrum]


def test_encoded_catalogue_scores_match_in_numpy_and_on_accelerator(board):
    def get_recommendations(*flags):
        command = ["taste", "recommend", str(VERSION_1_CATALOGUE_PATH), str(TASTINGS_PATH), "--json", *flags]
        return json.loads(invoke_cli(command).stdout)["recommendations"]

    assert get_recommendations()[0]["score"] == pytest.approx(0.5908513, abs=1e-6)
    assert get_recommendations("--backend", "pynq") == get_recommendations("--int8")

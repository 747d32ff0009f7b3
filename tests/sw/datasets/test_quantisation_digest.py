import pytest

from support.quantisation_digest import EXPECTED_DIGESTS, compute_quantisation_digest


@pytest.mark.parametrize(("spectrum_channel_count", "expected_digest"), EXPECTED_DIGESTS.items())
def test_quantised_csv_matches_board_digest(tmp_path, spectrum_channel_count, expected_digest):
    assert compute_quantisation_digest(tmp_path, spectrum_channel_count) == expected_digest

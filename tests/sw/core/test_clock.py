import pytest

from hdloom.core.clock import find_fastest_clock
from hdloom.support.errors import InputError


@pytest.mark.parametrize(
    ("limit_mhz", "divisor"), [(100, 10), (133, 8), (160, 7), (1000 / 7, 7), (15, 68), (900, 4)]
)
def test_fastest_clock_does_not_exceed_limit(limit_mhz, divisor):
    assert find_fastest_clock(limit_mhz) == 1000 / divisor


@pytest.mark.parametrize("limit_mhz", [0, -1, 0.2, float("nan")])
def test_fastest_clock_rejects_unsatisfiable_limit(limit_mhz):
    with pytest.raises(InputError):
        find_fastest_clock(limit_mhz)

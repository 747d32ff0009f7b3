import pytest

from hdloom.core.limits import check_shape
from hdloom.support.errors import InputError


@pytest.mark.parametrize(
    ("shape", "limit"),
    [
        ((16_385, 8, 2, 8), "16,384"),
        ((8, 16_385, 2, 8), "16,384"),
        ((8, 8, 257, 8), "256"),
        ((8, 8, 2, 3), "8, 4"),
    ],
)
def test_check_shape_reports_limit_when_exceeded(shape, limit):
    with pytest.raises(InputError, match=limit):
        check_shape(*shape)

from dataclasses import replace

import pytest

from hdloom.support.errors import InputError
from hdloom.taste import ScoringRule


@pytest.mark.parametrize("setting", [{"penalty": -1}, {"prototypes": 0}, {"diversity": float("nan")}])
def test_scoring_rule_rejects_out_of_range_parameter(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        replace(ScoringRule(), **setting)

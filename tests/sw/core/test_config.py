from dataclasses import replace

import pytest

from hdloom.core.config import CONFIGS
from hdloom.support.errors import InputError


@pytest.mark.parametrize(
    "overrides", [{"lanes": 12}, {"lanes": 72}, {"dsp_adders": 17}, {"weight_words": 4096}]
)
def test_config_rejects_invalid_sizes(overrides):
    with pytest.raises(InputError, match=next(iter(overrides))):
        replace(CONFIGS["z7020"], **overrides)


def test_fingerprint_depends_on_sizes_but_not_name():
    config = CONFIGS["z7020"]
    assert (
        replace(config, name="renamed").fingerprint
        == config.fingerprint
        != replace(config, lanes=48).fingerprint
    )

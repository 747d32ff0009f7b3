from contextlib import closing

import pytest

from hdloom.driver.backends import open_driver


@pytest.fixture(scope="module", params=["tiny", "z7020", "z7010", "z7010-open"])
def driver(request):
    """One Verilator driver per test module, so that there is no reset between its jobs."""
    with closing(open_driver("verilator", request.param)) as driver:
        yield driver

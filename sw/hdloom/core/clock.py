"""Clock frequencies that the Zynq's processing system can supply to the accelerator."""

from __future__ import annotations

from hdloom.support.errors import InputError

# FCLK0 is the IO PLL divided by two 6-bit divisors.
PLL_MHZ = 1000
_DIVISORS = range(1, 64)
# Maximum frequency of the PS7's AXI ports at speed grade -1.
MAX_CLOCK_MHZ = 250


def find_fastest_clock(limit_mhz: float) -> float:
    """Return the highest FCLK0 frequency, in MHz, that does not exceed `limit_mhz`.

    pynq itself selects the nearest frequency, which may exceed the limit.
    """
    frequencies = (PLL_MHZ / (divisor0 * divisor1) for divisor0 in _DIVISORS for divisor1 in _DIVISORS)
    allowed_frequencies = [mhz for mhz in frequencies if mhz <= limit_mhz and mhz <= MAX_CLOCK_MHZ]
    if not allowed_frequencies:
        raise InputError(f"the board cannot generate a clock of {limit_mhz:g} MHz or less")
    return max(allowed_frequencies)

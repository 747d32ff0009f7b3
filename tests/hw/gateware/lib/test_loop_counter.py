import itertools

import numpy as np
import pytest
from amaranth import Module, Signal

from hdloom_hw.gateware.lib.loop_counter import LoopCounter


@pytest.mark.parametrize(("outer_count", "inner_count"), [(1, 1), (1, 4), (3, 1), (4, 3)])
def test_nested_loop_counters_match_itertools_product_with_random_stalls(simulate, outer_count, inner_count):
    m, enable = Module(), Signal()
    inner = LoopCounter(m, "inner", 4, inner_count - 1, enable)
    outer = LoopCounter(m, "outer", 4, outer_count - 1, inner.done)
    expected = list(itertools.product(range(outer_count), range(inner_count))) * 3

    async def run_testbench(ctx):
        await ctx.tick()
        for indices, stall in zip(expected, np.random.default_rng(0).integers(0, 2, 99), strict=False):
            ctx.set(enable, 1)
            assert (ctx.get(outer.index), ctx.get(inner.index)) == indices
            assert ctx.get(outer.done) == (indices == expected[-1])
            await ctx.tick()
            ctx.set(enable, 0)
            if stall:
                await ctx.tick()

    simulate(m, run_testbench)

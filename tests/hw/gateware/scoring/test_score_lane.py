import numpy as np

from hdloom.core.config import CONFIGS
from hdloom_hw.gateware.scoring.score_lane import ScoreLane


def test_score_lane_computes_consecutive_scores_without_idle_cycles(simulate):
    config, rng = CONFIGS["z7020"], np.random.default_rng(0)
    lane, words_per_score = ScoreLane(config), 3
    weights = rng.integers(-128, 128, (12, config.score_dims))
    codes = rng.integers(0, 2, weights.shape)
    expected = (weights * (2 * codes - 1)).reshape(-1, words_per_score * config.score_dims).sum(axis=1)
    actual = []

    async def run_testbench(ctx):
        ctx.set(lane.last, 1)
        await ctx.tick().repeat(ScoreLane.compute_latency(config))
        for cycle in range(len(weights) + ScoreLane.compute_latency(config)):
            actual.append(ctx.get(lane.score))
            ctx.set(lane.codes, int(codes[cycle % len(codes)] @ (1 << np.arange(config.score_dims))))
            ctx.set(lane.last, cycle % words_per_score == words_per_score - 1)
            for port, weight in zip(lane.weights, weights[(cycle - 1) % len(weights)], strict=True):
                ctx.set(port, int(weight) + 128)
            await ctx.tick()

    simulate(lane, run_testbench)
    assert (
        actual[words_per_score - 1 + ScoreLane.compute_latency(config) :: words_per_score]
        == expected.tolist()
    )

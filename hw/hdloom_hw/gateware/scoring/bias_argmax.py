"""Bias addition and argmax: the final scores and label of each sample."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import BLOCK_LANES, Config
from hdloom.core.limits import MAX_CLASSES
from hdloom.core.registers import OutputKind
from hdloom_hw.gateware.layouts import (
    BATCH,
    HEADER,
    PASS_DESCRIPTOR,
    WORD,
    make_always_ready_stream,
    make_memory_write_signature,
)
from hdloom_hw.gateware.lib.double_buffer import make_consumer_signature
from hdloom_hw.gateware.lib.loop_counter import LoopCounter
from hdloom_hw.gateware.lib.memory import add_banked_ram, add_ram
from hdloom_hw.gateware.lib.pipeline import add_delay_line, add_register, select_by_index
from hdloom_hw.gateware.lib.xilinx import Target
from hdloom_hw.gateware.scoring.scorer import make_class_scores_layout

# One cycle each for the memory read, the lane and base-score multiplexers, and the addition.
_SCORE_LATENCY = 3


class BiasArgmax(wiring.Component):
    """Output stage that emits each sample's scores, then the index of the first maximum.

    A score is the slice's contribution plus the class's bias or, after the first slice, the partial score.
    If the output mode is LABELS, the final slice emits only the labels.

    Parameters:
        config: Hardware configuration. Sets the width of `scores`.

    Ports:
        pass_descriptor, header (in): Output mode, slice position and class count.
        biases (in): Writes to the bias memory.
        scores (in): Writes to the score double buffer, from `Scorer`.
        banks (out): Consumer side of the score double buffer.
        partial_scores (in): Output words of the previous slice, from `PartialScoreReader`.
        words (out): Scores and labels.
        almost_full (in): Pauses the output.

    Latency:
        4 cycles from `banks.full.valid` to the first score.

    Throughput:
        One word per cycle: one sample per `class count + 1` cycles.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "pass_descriptor": In(PASS_DESCRIPTOR),
                "header": In(HEADER),
                "biases": In(make_memory_write_signature(32)),
                "scores": In(make_always_ready_stream(make_class_scores_layout(config))),
                "banks": Out(make_consumer_signature(BATCH)),
                "partial_scores": In(stream.Signature(signed(32))),
                "words": Out(make_always_ready_stream(WORD)),
                "almost_full": In(1),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        header, block_metadata, score_write = self.header, self.banks.full.payload, self.scores.payload
        has_partial_scores = add_register(m, self.pass_descriptor.partial_score_bursts != 0)

        advance = Signal()
        can_advance = self.banks.full.valid & ~self.almost_full
        m.d.comb += [
            advance.eq(can_advance & (self.partial_scores.valid | ~has_partial_scores)),
            self.partial_scores.ready.eq(can_advance),
        ]
        column_counter = LoopCounter(
            m, "column_counter", MAX_CLASSES + 1, add_register(m, header.last_class + 1), advance
        )
        lane_counter = LoopCounter(
            m,
            "lane_counter",
            BLOCK_LANES,
            block_metadata.last_lane[: BLOCK_LANES.bit_length() - 1],
            column_counter.done,
        )
        class_index = column_counter.index[: len(score_write.index)]

        write_port, read_port = add_ram(m, "scores", score_write.scores.shape(), 2 * MAX_CLASSES)
        bias = add_banked_ram(m, "biases", self.biases, MAX_CLASSES, class_index)
        m.d.comb += [
            write_port.en.eq(self.scores.valid),
            write_port.addr.eq(Cat(score_write.index, score_write.bank)),
            write_port.data.eq(score_write.scores),
            read_port.addr.eq(Cat(class_index, self.banks.bank)),
            self.banks.full.ready.eq(lane_counter.done),
        ]
        slice_contribution = add_register(
            m,
            select_by_index(
                add_register(m, lane_counter.index), [read_port.data[i] for i in range(BLOCK_LANES)]
            ),
        )
        base_score = add_register(
            m, Mux(has_partial_scores, add_register(m, self.partial_scores.payload), bias.as_signed())
        )
        score = add_register(m, (base_score + slice_contribution)[:32].as_signed())

        valid, is_label, is_first, scored_class, is_last = (
            add_delay_line(m, value, _SCORE_LATENCY)
            for value in (
                advance,
                column_counter.is_last,
                column_counter.index == 0,
                class_index,
                lane_counter.done & block_metadata.final,
            )
        )
        max_score, label = Signal.like(score), Signal.like(scored_class)
        with m.If(valid & (is_first | (score > max_score))):
            m.d.sync += [max_score.eq(score), label.eq(scored_class)]

        labels_only = add_register(
            m, (self.pass_descriptor.command.output == OutputKind.LABELS) & header.final
        )
        m.d.sync += [
            self.words.valid.eq(valid & (is_label | ~labels_only)),
            self.words.payload.value.eq(Mux(is_label, label, score)),
            self.words.payload.last.eq(is_last),
        ]
        return m

"""The class-scoring array, which scores one block of samples at a time against every class."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import BLOCK_LANES, Config
from hdloom.core.limits import MAX_CLASSES
from hdloom.core.registers import OutputKind
from hdloom_hw.gateware.layouts import (
    BATCH,
    COMMAND,
    HEADER,
    MAX_BLOCKS,
    WORD,
    make_always_ready_stream,
    make_memory_write_signature,
)
from hdloom_hw.gateware.lib.adder_tree import convert_to_offset_binary
from hdloom_hw.gateware.lib.double_buffer import make_producer_signature
from hdloom_hw.gateware.lib.loop_counter import LoopCounter
from hdloom_hw.gateware.lib.memory import add_banked_ram
from hdloom_hw.gateware.lib.pipeline import add_delay_line, add_register, select_by_index
from hdloom_hw.gateware.lib.xilinx import Target, instantiate_shared_module
from hdloom_hw.gateware.scoring.code_store import CodeStore, make_code_reader_signature
from hdloom_hw.gateware.scoring.score_lane import ScoreLane, compute_slice_score_shape

_LANE_BITS = BLOCK_LANES.bit_length() - 1


def make_class_scores_layout(config: Config) -> data.StructLayout:
    """Return the layout of one class's scores over the slice, for each sample of a block."""
    scores = data.ArrayLayout(compute_slice_score_shape(config), BLOCK_LANES)
    return data.StructLayout({"scores": scores, "index": range(MAX_CLASSES), "bank": 1})


class Scorer(wiring.Component):
    """Array of `BLOCK_LANES` score lanes, with the class-weight memory and its sequencer.

    If the output mode is CODES, the same loops iterate over the block's lanes instead of the classes, and
    emit the hypervectors.

    Parameters:
        config: Hardware configuration. Uses `score_dims`, `slice_dims` and `class_words`.

    Ports:
        command, header (in): Output mode, dimension count and class count.
        classes (in): Writes to the class-weight memory.
        store (out): Read port of `CodeStore`.
        banks (out): Producer side of the score double buffer.
        scores (out): One class's scores for each sample of the block.
        codes (out): Hypervector words.
        almost_full (in): Pauses `codes`.

    Latency:
        `CodeStore.LATENCY + ScoreLane.compute_latency(config)` cycles from the read of a class's last word
        to `scores`. 3 cycles from a read to `codes`.

    Throughput:
        One word of class weights or of `codes` per cycle, plus 4 cycles per block.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "command": In(COMMAND),
                "header": In(HEADER),
                "classes": In(make_memory_write_signature(8 * config.score_dims)),
                "store": Out(make_code_reader_signature(config)),
                "banks": Out(make_producer_signature(BATCH)),
                "scores": Out(make_always_ready_stream(make_class_scores_layout(config))),
                "codes": Out(make_always_ready_stream(WORD)),
                "almost_full": In(1),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        config, store = self._config, self.store
        batch = store.batch.full.payload
        output_is_codes = add_register(m, self.command.output == OutputKind.CODES)

        block_metadata = Signal(BATCH)
        last_row = add_register(m, Mux(output_is_codes, block_metadata.last_lane, self.header.last_class))
        class_word = Signal(range(config.class_words))
        advance = Signal()
        last_word = self.header.last_dim[config.score_dims.bit_length() - 1 :]
        word_counter = LoopCounter(
            m, "word_counter", config.slice_dims // config.score_dims, last_word, advance
        )
        row_counter = LoopCounter(m, "row_counter", MAX_CLASSES, last_row, word_counter.done)
        block_counter = LoopCounter(
            m, "block_counter", MAX_BLOCKS, batch.last_lane[_LANE_BITS:], row_counter.done
        )
        m.d.comb += [
            store.word.eq(word_counter.index),
            store.block.eq(block_counter.index),
            store.batch.full.ready.eq(block_counter.done),
            self.banks.claim.payload.eq(block_metadata),
        ]

        with m.FSM():
            with m.State("WAIT"):
                with m.If(store.batch.full.valid):
                    m.next = "BLOCK"
            with m.State("BLOCK"):
                m.d.sync += [
                    block_metadata.last_lane.eq(
                        Mux(block_counter.is_last, batch.last_lane[:_LANE_BITS], BLOCK_LANES - 1)
                    ),
                    block_metadata.final.eq(block_counter.is_last & batch.final),
                ]
                m.next = "COUNT_ROWS"
            with m.State("COUNT_ROWS"):
                m.d.sync += class_word.eq(0)
                m.next = "CLAIM"
            with m.State("CLAIM"):
                m.d.comb += self.banks.claim.valid.eq(~output_is_codes)
                with m.If(self.banks.claim.ready):
                    m.next = "RUN"
            with m.State("RUN"):
                m.d.comb += advance.eq(~self.almost_full | ~output_is_codes)
                m.d.sync += class_word.eq(class_word + 1)
                with m.If(row_counter.done):
                    m.next = "WAIT"

        m.d.sync += [
            self.codes.valid.eq(add_delay_line(m, advance & output_is_codes, CodeStore.LATENCY)),
            self.codes.payload.value.eq(
                select_by_index(
                    add_delay_line(m, row_counter.index[:_LANE_BITS], CodeStore.LATENCY), store.codes
                )
            ),
            self.codes.payload.last.eq(
                add_delay_line(m, row_counter.done & block_metadata.final, CodeStore.LATENCY)
            ),
        ]

        class_address = add_delay_line(m, class_word, CodeStore.LATENCY - 1)
        class_weights = add_banked_ram(m, "classes", self.classes, config.class_words, class_address)
        weights = add_register(
            m,
            Cat(
                convert_to_offset_binary(class_weights.word_select(dim, 8))
                for dim in range(config.score_dims)
            ),
        )
        is_last = add_delay_line(m, word_counter.is_last | ~advance, CodeStore.LATENCY)
        scores = self.scores.payload
        for index, codes in enumerate(store.codes):
            lane = ScoreLane(config)
            m.submodules[f"lane{index}"] = instantiate_shared_module(platform, "hdloom_score_lane", lane)
            m.d.comb += [
                lane.codes.eq(codes),
                lane.last.eq(is_last),
                *(weight.eq(weights.word_select(dim, 8)) for dim, weight in enumerate(lane.weights)),
                scores.scores[index].eq(lane.score),
            ]

        latency = CodeStore.LATENCY + ScoreLane.compute_latency(config)
        m.d.comb += [
            self.scores.valid.eq(add_delay_line(m, word_counter.done & ~output_is_codes, latency)),
            scores.index.eq(add_delay_line(m, row_counter.index, latency)),
            scores.bank.eq(add_delay_line(m, self.banks.bank, latency)),
            self.banks.filled.eq(add_delay_line(m, row_counter.done & ~output_is_codes, latency)),
        ]
        return m

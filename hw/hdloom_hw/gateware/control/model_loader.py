"""Loading of one model slice from memory into the on-chip memories."""

from amaranth import Cat, Module, Signal, Value, ValueLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import DIM_GROUP, SUM_BITS, Config, ceil_div
from hdloom.core.model_image import HEADER_BEATS
from hdloom_hw.gateware.axi.read_master import READ_CLIENT
from hdloom_hw.gateware.layouts import BEAT_ADDRESS_BITS, BEAT_BITS, HEADER, make_memory_write_signature
from hdloom_hw.gateware.lib.loop_counter import LoopCounter
from hdloom_hw.gateware.lib.pipeline import add_register, add_shift_register
from hdloom_hw.gateware.lib.xilinx import Target

_MAX_WORD_BEATS = 4


def make_encoder_slice_signature(config: Config) -> wiring.Signature:
    """Return the signature that carries a slice's thresholds, weights and load progress to the encoder.

    `last_loaded_word` is the address of the latest weight word written. `loaded` marks a complete slice.
    """
    return wiring.Signature(
        {
            "thresholds": Out(make_memory_write_signature(SUM_BITS)),
            "weights": Out(make_memory_write_signature(config.tile_features)),
            "last_loaded_word": Out(HEADER["last_weight_word"].width),
            "loaded": Out(1),
        }
    )


class ModelLoader(wiring.Component):
    """Loader that reads and validates a slice's header, then writes each section to its on-chip memory.

    The encoder weights are the last section, so that encoding can start on the words loaded so far.

    Parameters:
        config: Hardware configuration. Sets the word widths and the expected fingerprint.

    Ports:
        memory (out): Read client.
        address (in): Address of the slice's header, in beats.
        keep_model (in): Skips all reads and reuses the slice that is already loaded.
        header (out): The slice's header.
        header_valid (out): High once `header` has passed validation.
        bad_header (out): High if the fingerprint differs, or the body length or feature count is 0.
        encoder (out): Threshold and weight writes, and load progress.
        biases, classes (out): Bias and class-weight writes.

    Latency:
        1 cycle from a word's last beat to its write. `header_valid` rises at least 6 cycles after the
        header's last beat or, with `keep_model`, 2 cycles after reset.

    Throughput:
        One beat per cycle.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "memory": Out(READ_CLIENT),
                "address": In(BEAT_ADDRESS_BITS),
                "keep_model": In(1),
                "header": Out(HEADER),
                "header_valid": Out(1),
                "bad_header": Out(1),
                "encoder": Out(make_encoder_slice_signature(config)),
                "biases": Out(make_memory_write_signature(32)),
                "classes": Out(make_memory_write_signature(8 * config.score_dims)),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        header, encoder = self.header, self.encoder
        beats, transfers = self.memory.beats, self.memory.transfers

        # One-hot section index of the next beat. The last bit marks the end of the slice.
        section = Signal(6, init=1)
        recent_beats = add_shift_register(m, beats.payload.data, _MAX_WORD_BEATS, beats.valid)

        def add_section_parser(index: int, port: stream.Interface, last_word: ValueLike) -> None:
            beats_per_word = ceil_div(len(port.payload.data), BEAT_BITS)
            beat_counter = LoopCounter(
                m, f"beat_counter{index}", beats_per_word, beats_per_word - 1, beats.valid & section[index]
            )
            word_counter = LoopCounter(
                m, f"word_counter{index}", 1 << len(Value.cast(last_word)), last_word, beat_counter.done
            )
            with m.If(word_counter.done):
                m.d.sync += section.eq(2 << index)
            m.d.sync += port.valid.eq(beat_counter.done)
            m.d.comb += [
                port.payload.address.eq(add_register(m, word_counter.index)),
                port.payload.data.eq(Cat(recent_beats[-beats_per_word:])),
            ]

        header_write = make_memory_write_signature(HEADER.size).create()
        add_section_parser(0, header_write, 0)
        add_section_parser(1, encoder.thresholds, header.last_dim | (DIM_GROUP - 1))
        add_section_parser(2, self.biases, header.last_class)
        add_section_parser(3, self.classes, header.last_class_word)
        add_section_parser(4, encoder.weights, header.last_weight_word)
        m.d.comb += header.eq(add_register(m, header_write.payload.data, enable=header_write.valid))
        with m.If(encoder.weights.valid):
            m.d.sync += encoder.last_loaded_word.eq(encoder.weights.payload.address)
        m.d.sync += encoder.loaded.eq(self.keep_model | section[-1])
        # An empty body or row would request 0 beats, which `ReadMaster` converts into an illegal burst.
        is_nonempty = (header.body_beats != 0) & (header.features != 0)
        is_compatible = add_register(m, (header.fingerprint == self._config.fingerprint) & is_nonempty)

        with m.FSM():
            with m.State("START"):
                with m.If(self.keep_model):
                    m.next = "DONE"
                with m.Else():
                    m.next = "REQUEST_HEADER"
            with m.State("REQUEST_HEADER"):
                m.d.comb += [
                    transfers.valid.eq(1),
                    transfers.payload.address.eq(self.address),
                    transfers.payload.beat_count.eq(HEADER_BEATS),
                ]
                with m.If(transfers.ready):
                    m.next = "AWAIT_HEADER"
            with m.State("AWAIT_HEADER"):
                with m.If(add_register(m, header_write.valid)):
                    m.next = "CHECK"
            with m.State("CHECK"):
                with m.If(is_compatible):
                    m.next = "REQUEST_BODY"
                with m.Else():
                    m.d.sync += self.bad_header.eq(1)
            with m.State("REQUEST_BODY"):
                m.d.comb += [
                    transfers.valid.eq(1),
                    transfers.payload.address.eq(self.address + HEADER_BEATS),
                    transfers.payload.beat_count.eq(header.body_beats),
                ]
                with m.If(transfers.ready):
                    m.next = "DONE"
            with m.State("DONE"):
                m.d.sync += self.header_valid.eq(1)
        return m

"""The interface between a source of samples and the encoder."""

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import READ_PORT_COUNT
from hdloom_hw.gateware.layouts import BEAT, CHUNK, HEADER, make_always_ready_stream
from hdloom_hw.gateware.lib.double_buffer import make_producer_signature


class SampleSource(wiring.Signature):
    """Signature of a sample source, with the source's port directions.

    For each chunk of each batch, the source claims a row-buffer bank, sends the chunk of every lane, and
    pulses each bit of `row_banks.filled` once: bit 0 with the last even beat, bit 1 with the last odd beat.

    Rows are laid out as if contiguous in memory: the chunk of lane i starts at byte
    `i * feature_count % BEAT_BYTES` of its first beat.

    Members:
        start (in): High from when `feature_count` is valid until the end of the pass.
        feature_count (in): Number of one-byte features per sample.
        row_banks (out): Producer side of the row double buffer, with `CHUNK` metadata.
        even_beats, odd_beats (out): Beats of the even and of the odd lanes, without backpressure. From its
            least significant bit, `buffer_address` holds the beat's index in the chunk
            (`log2(config.row_beats)` bits), `row_banks.bank` and `lane // 2`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "start": In(1),
                "feature_count": In(HEADER["features"].shape),
                "row_banks": Out(make_producer_signature(CHUNK, READ_PORT_COUNT)),
                "even_beats": Out(make_always_ready_stream(BEAT)),
                "odd_beats": Out(make_always_ready_stream(BEAT)),
            }
        )

"""Transposition of hypervectors: written in dimension order and read in sample order."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from hdloom.core.config import BLOCK_LANES, DIM_GROUP, Config
from hdloom_hw.gateware.layouts import BATCH, CODE_GROUP, HEADER, MAX_BLOCKS, make_always_ready_stream
from hdloom_hw.gateware.lib.double_buffer import DoubleBufferController, make_consumer_signature
from hdloom_hw.gateware.lib.memory import add_ram
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import Target


def make_code_reader_signature(config: Config) -> wiring.Signature:
    """Return the signature of the read port of `CodeStore`.

    `codes` holds the hypervector bits at index `word` for each lane of `block`, after `CodeStore.LATENCY`
    cycles.
    """
    return wiring.Signature(
        {
            "batch": Out(make_consumer_signature(BATCH)),
            "block": Out(range(MAX_BLOCKS)),
            "word": Out(range(config.slice_dims // config.score_dims)),
            "codes": In(config.score_dims).array(BLOCK_LANES),
        }
    )


class CodeStore(wiring.Component):
    """Double buffer for the hypervectors of two batches, so that scoring overlaps encoding.

    Parameters:
        config: Hardware configuration. Uses `lanes`, `slice_dims` and `score_dims`.

    Ports:
        header (in): Slice header, for the dimension count.
        claim (in): Allocates a bank to a batch.
        groups (in): Hypervector bits of one block, for one group of dimensions.
        read_port (in): Full banks and reads; see `make_code_reader_signature`.

    Latency:
        2 cycles (`LATENCY`) for a read. A bank is full 1 cycle after its last group.

    Throughput:
        One group written, and `config.score_dims` bits per lane of one block read, per cycle.
    """

    LATENCY = 2

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "header": In(HEADER),
                "claim": In(stream.Signature(BATCH)),
                "groups": In(make_always_ready_stream(CODE_GROUP)),
                "read_port": In(make_code_reader_signature(config)),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        config, group, request = self._config, self.groups.payload, self.read_port
        m.submodules.banks = banks = DoubleBufferController(BATCH)
        connect(m, flipped(self.claim), banks.producer.claim)
        connect(m, flipped(request.batch), banks.consumer)

        # The encoder claims a bank before the previous one is full, so toggle the write bank on `filled`.
        write_bank = Signal()
        last_group = self.header.last_dim[DIM_GROUP.bit_length() - 1 :]
        filled = self.groups.valid & (group.block == config.block_count - 1) & (group.group == last_group)
        m.d.comb += banks.producer.filled.eq(filled)
        m.d.sync += write_bank.eq(write_bank ^ filled)

        column_count = config.score_dims // DIM_GROUP
        column_bits = column_count.bit_length() - 1
        read_address = Cat(request.word, request.block, request.batch.bank)
        for column in range(column_count):
            write_port, read_port = add_ram(m, f"column{column}", group.codes.shape(), 1 << len(read_address))
            m.d.comb += [
                write_port.en.eq(self.groups.valid & (group.group[:column_bits] == column)),
                write_port.addr.eq(
                    Cat(group.group[column_bits:][: len(request.word)], group.block, write_bank)
                ),
                write_port.data.eq(group.codes),
                read_port.addr.eq(read_address),
            ]
            codes = add_register(m, read_port.data)
            for lane, lane_codes in enumerate(request.codes):
                m.d.comb += lane_codes.word_select(column, DIM_GROUP).eq(codes[lane])
        return m

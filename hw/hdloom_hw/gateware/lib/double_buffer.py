"""Bank allocation for double buffers."""

from amaranth import Cat, Module, ShapeLike, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdloom_hw.gateware.lib.pipeline import add_register, select_by_index
from hdloom_hw.gateware.lib.xilinx import Target


def make_producer_signature(metadata: ShapeLike, writer_count: int = 1) -> wiring.Signature:
    """Return the producer's signature of a double buffer.

    A transfer on `claim` stores the metadata and allocates a bank, whose index is `bank` from the next
    cycle. The bank is full once each of the `writer_count` bits of `filled` has pulsed.
    """
    return wiring.Signature(
        {"claim": Out(stream.Signature(metadata)), "bank": In(1), "filled": Out(writer_count)}
    )


def make_consumer_signature(metadata: ShapeLike) -> wiring.Signature:
    """Return the consumer's signature of a double buffer.

    `full` carries the metadata of the full bank at index `bank`. A transfer releases the bank, so the
    consumer asserts `full.ready` only when it has finished reading.
    """
    return wiring.Signature({"full": In(stream.Signature(metadata)), "bank": In(1)})


class DoubleBufferController(wiring.Component):
    """Controller for two banks that a producer fills and a consumer drains alternately. It holds no data.

    Parameters:
        metadata: Shape of the metadata stored with each bank.
        writer_count: Number of writers that must each pulse `filled` to complete a bank.

    Ports:
        producer (in): Claims and fills banks; see `make_producer_signature`.
        consumer (in): Receives and releases full banks; see `make_consumer_signature`.

    Latency:
        1 cycle from the last `filled` pulse to `full.valid`, and 1 from a release to `claim.ready`.

    Throughput:
        One claim and one release per cycle, with at most two banks allocated.
    """

    def __init__(self, metadata: ShapeLike, writer_count: int = 1) -> None:
        super().__init__(
            {
                "producer": In(make_producer_signature(metadata, writer_count)),
                "consumer": In(make_consumer_signature(metadata)),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        claim, full = self.producer.claim, self.consumer.full

        def add_event_counter(event: Value) -> Signal:
            event_count = Signal(2)
            m.d.sync += event_count.eq(event_count + event)
            return event_count

        claiming = claim.valid & claim.ready
        claim_count = add_event_counter(claiming)
        release_count = add_event_counter(full.valid & full.ready)
        bank_metadata = [
            add_register(m, claim.payload, enable=claiming & (claim_count[0] == bank)) for bank in range(2)
        ]
        m.d.comb += [
            claim.ready.eq(claim_count ^ release_count != 0b10),
            self.producer.bank.eq(~claim_count[0]),
            full.valid.eq(
                Cat(add_event_counter(filled) != release_count for filled in self.producer.filled).all()
            ),
            full.payload.eq(
                select_by_index(release_count[0], [register.as_value() for register in bank_metadata])
            ),
            self.consumer.bank.eq(release_count[0]),
        ]
        return m

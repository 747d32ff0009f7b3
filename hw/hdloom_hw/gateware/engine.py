"""The datapath that executes one pass over the samples, from the read ports to the write port."""

from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from hdloom.core.config import READ_PORT_COUNT, Config
from hdloom_hw.gateware.axi import signatures as axi
from hdloom_hw.gateware.axi.read_master import ReadMaster
from hdloom_hw.gateware.axi.write_master import WriteMaster
from hdloom_hw.gateware.control.job_sequencer import ENGINE_CONTROL
from hdloom_hw.gateware.control.model_loader import ModelLoader
from hdloom_hw.gateware.encoder.encoder import Encoder
from hdloom_hw.gateware.input.dma_source import DmaSource
from hdloom_hw.gateware.layouts import ACTIVITY, BATCH, OUTSTANDING
from hdloom_hw.gateware.lib.double_buffer import DoubleBufferController
from hdloom_hw.gateware.lib.xilinx import Target
from hdloom_hw.gateware.scoring.bias_argmax import BiasArgmax
from hdloom_hw.gateware.scoring.code_store import CodeStore
from hdloom_hw.gateware.scoring.partial_score_reader import PartialScoreReader
from hdloom_hw.gateware.scoring.scorer import Scorer


class Engine(wiring.Component):
    """Datapath that applies one slice of the model to all samples. A pass starts when reset is released.

    Parameters:
        config: Hardware configuration.

    Ports:
        control (in): Pass descriptor and stop request from `JobSequencer`; returns completion and faults.
        reads (out): One AXI3 read master for each of the `READ_PORT_COUNT` memory ports.
        write (out): AXI3 write master.
        outstanding (out): Number of unfinished bursts of each master.
        activity (out): Register offset of the performance counter to increment.

    Latency:
        Depends on the model and the memory. `control.done` rises 4 cycles after the last write response.

    Throughput:
        One batch of `config.lanes` samples per period of the slowest of five double-buffered stages: row
        fetch, table build, encoding, scoring and output.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "control": In(ENGINE_CONTROL),
                "reads": Out(axi.MEMORY_READ).array(READ_PORT_COUNT),
                "write": Out(axi.MEMORY_WRITE),
                "outstanding": Out(OUTSTANDING),
                "activity": Out(ACTIVITY),
            }
        )

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        config, control, pass_descriptor = self._config, self.control, self.control.pass_descriptor
        m.submodules.reader0 = reader0 = ReadMaster()
        m.submodules.reader1 = reader1 = ReadMaster(split_high_priority=False)
        m.submodules.loader = loader = ModelLoader(config)
        m.submodules.dma_source = dma_source = DmaSource(config)
        m.submodules.encoder = encoder = Encoder(config)
        m.submodules.code_store = code_store = CodeStore(config)
        m.submodules.scorer = scorer = Scorer(config)
        m.submodules.score_banks = score_banks = DoubleBufferController(BATCH)
        m.submodules.partial_score_reader = partial_score_reader = PartialScoreReader()
        m.submodules.bias_argmax = bias_argmax = BiasArgmax(config)
        m.submodules.writer = writer = WriteMaster()

        connect(m, reader0.bus, flipped(self.reads[0]))
        connect(m, reader1.bus, flipped(self.reads[1]))
        connect(m, writer.bus, flipped(self.write))
        # Samples have priority over the model, so that encoding of the first batch overlaps loading.
        connect(m, dma_source.memory[0], reader0.high_priority)
        connect(m, loader.memory, reader0.low_priority)
        connect(m, partial_score_reader.memory, reader1.high_priority)
        connect(m, dma_source.memory[1], reader1.low_priority)

        connect(m, dma_source.samples, encoder.samples)
        connect(m, loader.encoder, encoder.slice)
        connect(m, loader.classes, scorer.classes)
        connect(m, loader.biases, bias_argmax.biases)
        connect(m, encoder.code_bank, code_store.claim)
        connect(m, encoder.codes, code_store.groups)
        connect(m, scorer.store, code_store.read_port)
        connect(m, scorer.banks, score_banks.producer)
        connect(m, scorer.scores, bias_argmax.scores)
        connect(m, bias_argmax.banks, score_banks.consumer)
        connect(m, partial_score_reader.words, bias_argmax.partial_scores)

        # The job's output mode enables exactly one of the three sources.
        m.d.sync += writer.words.valid.eq(0)
        for source in (encoder.sums, scorer.codes, bias_argmax.words):
            with m.If(source.valid):
                m.d.sync += [writer.words.valid.eq(1), writer.words.payload.eq(source.payload)]

        masters = (reader0, reader1, writer)
        bus_idle = Cat(master.outstanding for master in masters) == 0
        m.d.sync += [control.done.eq(writer.done & bus_idle), control.stopped.eq(control.stop & bus_idle)]
        m.d.comb += [
            *(
                component.header.eq(loader.header)
                for component in (control, encoder, code_store, scorer, bias_argmax)
            ),
            *(
                component.pass_descriptor.eq(pass_descriptor)
                for component in (dma_source, partial_score_reader, bias_argmax)
            ),
            *(component.almost_full.eq(writer.almost_full) for component in (encoder, scorer, bias_argmax)),
            *(master.stop.eq(control.stop) for master in masters),
            loader.address.eq(pass_descriptor.slice_address),
            loader.keep_model.eq(pass_descriptor.command.keep_model),
            encoder.header_valid.eq(loader.header_valid),
            encoder.command.eq(pass_descriptor.command),
            scorer.command.eq(pass_descriptor.command),
            writer.base_address.eq(pass_descriptor.output_base),
            writer.capacity.eq(pass_descriptor.output_capacity),
            control.written_bursts.eq(writer.written_bursts),
            control.faults.read_error.eq(reader0.error | reader1.error),
            control.faults.write_error.eq(writer.error),
            control.faults.output_overflow.eq(writer.overflow),
            control.faults.bad_model.eq(loader.bad_header),
            self.outstanding.read0.eq(reader0.outstanding),
            self.outstanding.read1.eq(reader1.outstanding),
            self.outstanding.write.eq(writer.outstanding),
            self.activity.eq(encoder.activity),
        ]
        return m

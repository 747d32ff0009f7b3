"""One block's lookup tables, which replace multipliers, and the first level of its adder trees."""

from amaranth import Cat, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdloom.core.config import BLOCK_LANES, DSP_LANES, TABLE_ENTRIES, Config, ceil_div
from hdloom_hw.gateware.encoder.table_builder import TABLE_WRITE
from hdloom_hw.gateware.lib.memory import add_ram
from hdloom_hw.gateware.lib.pipeline import add_register
from hdloom_hw.gateware.lib.xilinx import DSP_LANE_BITS, Target, add_pairs

# A write is registered between groups of tables, to limit its fan-out.
_TABLES_PER_GROUP = 8


class LookupTables(wiring.Component):
    """Lookup tables of one block, followed by one adder for each lane and pair of tables.

    The lanes share their addresses, so one wide LUT RAM holds both banks of a table for all lanes.

    Parameters:
        config: Hardware configuration. Uses `tables` and `dsp_adders`.

    Ports:
        write (in): Address and offset-binary entries from `TableBuilder`.
        write_enables (in): Output of `decode_write_enables`, which all blocks share.
        addresses (in): Read address of each table, with the bank as its top bit.
        signs (in): A set bit i subtracts table 2i+1.
        pairs (out): `pairs[lane][i]` is the lane's entry of table 2i ± that of table 2i+1, in offset
            binary.

    Latency:
        2 cycles (`PAIR_LATENCY`) from `addresses` to `pairs`. See also `compute_write_latency`.

    Throughput:
        One write, and one read of every table, per cycle.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "write": In(TABLE_WRITE),
                "write_enables": In(config.tables),
                "addresses": In(range(2 * TABLE_ENTRIES)).array(config.tables),
                "signs": In(config.tables // 2),
                "pairs": Out(DSP_LANE_BITS).array(BLOCK_LANES, config.tables // 2),
            }
        )

    @staticmethod
    def compute_write_latency(config: Config) -> int:
        """Return the cycles from a `write` until every table can be read."""
        return ceil_div(config.tables, _TABLES_PER_GROUP) + 1

    @staticmethod
    def decode_write_enables(m: Module, config: Config, valid: Value, table: Value) -> Value:
        """Return `write_enables` for a `write` to `table`, each delayed to the cycle of its group.

        A write also updates all later tables, so one table of zeros pads the rest of a partial tile.
        """
        enables = []
        for index in range(config.tables):
            if index and index % _TABLES_PER_GROUP == 0:
                valid, table = add_register(m, valid), add_register(m, table)
            enables.append(add_register(m, valid & (table <= index)))
        return Cat(enables)

    def elaborate(self, platform: Target | None) -> Module:
        m = Module()
        entries = []
        group_write = self.write
        for table, address in enumerate(self.addresses):
            if table % _TABLES_PER_GROUP == 0:
                group_write = add_register(m, group_write)
            write_port, read_port = add_ram(
                m, f"table{table}", group_write.entries.shape(), 2 * TABLE_ENTRIES, distributed=True
            )
            m.d.comb += [
                write_port.en.eq(self.write_enables[table]),
                write_port.addr.eq(group_write.address),
                write_port.data.eq(group_write.entries),
                read_port.addr.eq(address),
            ]
            entries.append([read_port.data[lane] for lane in range(BLOCK_LANES)])

        for pair, sign in enumerate(self.signs):
            for first_lane in range(0, BLOCK_LANES, DSP_LANES):
                lanes = slice(first_lane, first_lane + DSP_LANES)
                left, right = entries[2 * pair][lanes], entries[2 * pair + 1][lanes]
                totals = add_pairs(m, platform, left, right, sign, in_dsp=pair < self._config.dsp_adders)
                m.d.comb += [
                    lane[pair].eq(total) for lane, total in zip(self.pairs[lanes], totals, strict=True)
                ]
        return m

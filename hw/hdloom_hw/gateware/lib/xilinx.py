"""Explicitly instantiated cells and modules, each with a portable equivalent.

The `platform` argument of `elaborate` selects the implementation. None (Amaranth's simulator) selects
inferred logic throughout. A `Target` selects shared Verilog modules and, if `xilinx` is set, Xilinx cells.
"""

from dataclasses import dataclass, field

from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value, ValueLike, signed
from amaranth.lib import wiring

from hdloom.core.config import DSP_LANES, round_up
from hdloom_hw.gateware.lib.pipeline import add_register

DSP_LANE_BITS = 12
PAIR_LATENCY = 2


@dataclass
class Target:
    """Elaboration platform. `xilinx` enables Xilinx cells; `open_toolchain` adapts them to nextpnr."""

    xilinx: bool
    open_toolchain: bool = False
    # Shared modules that the design instantiates, by name. Each needs its own conversion to Verilog.
    modules: dict[str, wiring.Component] = field(default_factory=dict)


def flatten_ports(component: wiring.Component) -> list[tuple[str, wiring.Flow, Value]]:
    """Return `(name, direction, value)` for each Verilog port of `component`.

    A single underscore joins the path, as AXI tools expect: `read0_arvalid`.
    """
    return [
        ("_".join(map(str, path)), member.flow, Value.cast(value))
        for path, member, value in component.signature.flatten(component)
    ]


def instantiate_shared_module(
    platform: Target | None, name: str, component: wiring.Component
) -> wiring.Component | Instance:
    """Return an instance of the shared Verilog module `name`, connected to the ports of `component`.

    The instance's reset is tied low. If `platform` is None, return `component` itself.
    """
    if platform is None:
        return component
    platform.modules.setdefault(name, component)
    component._MustUse__used = True  # only the first copy is elaborated
    ports = [
        ("i" if direction == wiring.In else "o", port, value)
        for port, direction, value in flatten_ports(component)
    ]
    return Instance(name, *ports, i_clk=ClockSignal(), i_rst=Const(0))


def add_signed(
    m: Module, platform: Target | None, width: int, a: Value, b: Value, subtract: ValueLike = 0
) -> Value:
    """Return `a + b` or `a - b` in two's complement, `bits` wide."""
    left, right = (Signal(signed(width), name=name) for name in ("left", "right"))
    m.d.comb += [left.eq(a), right.eq(b)]
    return _add_unsigned(m, platform, width, left.as_unsigned(), right.as_unsigned(), subtract).as_signed()


def add_offset_binary(m: Module, platform: Target | None, a: Value, b: Value, subtract: ValueLike) -> Value:
    """Return `a + b` or `a - b` in offset binary, one bit wider than the operands."""
    return _add_unsigned(m, platform, len(a) + 1, a, b, subtract)


def _add_unsigned(
    m: Module, platform: Target | None, width: int, a: Value, b: Value, subtract: ValueLike
) -> Value:
    """Return the low `width` bits of `a + b` or `a + ~b + 1`, using one LUT per operand bit.

    Only `a` drives the carry chain directly, so the inversion and a small multiplexer before `b` share the
    LUT that the chain requires. With an inferred adder, Yosys uses a second LUT for them.
    """
    subtract = Value.cast(subtract)
    total, addend = Signal(width), Signal(len(a))
    m.d.comb += addend.eq(b ^ subtract.as_signed())
    if platform is None or not platform.xilinx:
        m.d.comb += total.eq(a + addend + subtract)
        return total

    # nextpnr cannot route both the sum and the carry of one position to the fabric, so it needs an extra
    # position.
    position_count = round_up(width if platform.open_toolchain else len(a), 4)
    generate, propagate = (Cat(value, Const(0, position_count - len(a))) for value in (a, a ^ addend))
    carry, carry_init, outputs = Const(0), subtract, []
    for low_bit in range(0, position_count, 4):
        sums, carries = Signal(4), Signal(4)
        m.submodules += Instance(
            "CARRY4",
            i_CI=carry,
            i_CYINIT=carry_init,
            i_DI=generate[low_bit : low_bit + 4],
            i_S=propagate[low_bit : low_bit + 4],
            o_O=sums,
            o_CO=carries,
        )
        outputs.append(sums)
        carry, carry_init = carries[3], Const(0)
    # The carry out is the first extra position's sum or, if there is none, the last position's carry.
    m.d.comb += total.eq(Cat(outputs, carry))
    return total


def add_pairs(
    m: Module, platform: Target | None, a: list[Value], b: list[Value], subtract: Value, *, in_dsp: bool
) -> list[Value]:
    """Return `a ± b` for four lanes that share a sign, using one DSP or four carry chains.

    Operands are `DSP_LANE_BITS - 1` bits of offset binary, and results are `DSP_LANE_BITS`. The latency is
    `PAIR_LATENCY` cycles.
    """
    if not (in_dsp and platform is not None and platform.xilinx):
        subtract = add_register(m, subtract)
        return [
            add_register(
                m, add_offset_binary(m, platform, add_register(m, left), add_register(m, right), subtract)
            )
            for left, right in zip(a, b, strict=True)
        ]

    # A subtraction cancels the operands' offsets, so the top bit of each minuend restores the result's.
    packed_left, packed_right = (
        Cat(Cat(left, subtract) for left in a),
        Cat(Cat(right, Const(0, 1)) for right in b),
    )
    totals = [Signal(DSP_LANE_BITS) for _ in range(DSP_LANES)]
    enabled_pins = ("CEA2", "CEB2", "CEC", "CEALUMODE", "CEP")
    unused_pins = ["CARRYIN", "CARRYCASCIN", "MULTSIGNIN"]
    unused_pins += [f"CE{name}" for name in ("A1", "B1", "AD", "CARRYIN", "CTRL", "D", "INMODE", "M")]
    unused_pins += [
        f"RST{name}" for name in ("A", "ALLCARRYIN", "ALUMODE", "B", "C", "CTRL", "D", "INMODE", "M", "P")
    ]
    grounded_pin_widths = dict.fromkeys(unused_pins, 1) | {
        "ACIN": 30,
        "BCIN": 18,
        "PCIN": 48,
        "D": 25,
        "INMODE": 5,
        "CARRYINSEL": 3,
    }
    registered_stages = ("A", "ACASC", "B", "BCASC", "C", "ALUMODE", "P")
    bypassed_stages = ("AD", "D", "M", "CARRYIN", "CARRYINSEL", "INMODE", "OPMODE")
    m.submodules += Instance(
        "DSP48E1",
        *(
            ("p", f"{name}REG", int(name in registered_stages))
            for name in registered_stages + bypassed_stages
        ),
        *(("i", pin, Const(1)) for pin in enabled_pins),
        *(("i", pin, Const(0, width)) for pin, width in grounded_pin_widths.items()),
        p_USE_MULT="NONE",
        p_USE_SIMD="FOUR12",
        i_CLK=ClockSignal(),
        i_OPMODE=Const(0b011_00_11, 7),  # Z is C, Y is 0, X is A:B
        i_ALUMODE=Cat(subtract, subtract, Const(0, 2)),  # Z + X, or Z - X
        i_C=packed_left,
        i_A=packed_right[18:],
        i_B=packed_right[:18],
        o_P=Cat(totals),
    )
    return list(totals)

"""Export the register map as a C header."""

from hdloom.core import registers
from hdloom.core.bitfields import get_field_shifts
from hdloom.core.config import Config


def generate_c_header(config: Config) -> str:
    """Return the `#define`s for register offsets, bit fields, and the expected ID and CONFIG values."""
    macro_groups: list[dict[str, str | int]] = [
        {"ID_VALUE": f"0x{registers.HARDWARE_ID:08X}u", "CONFIG_VALUE": f"0x{config.fingerprint:08X}u"},
        {f"REG_{register.name}": f"0x{register.value:02X}u" for register in registers.Register},
        {f"OUTPUT_{output.name}": output.value for output in registers.OutputKind},
    ]
    for register_name, fields in (
        ("COMMAND", registers.COMMAND_FIELDS),
        ("STATUS", registers.STATUS_FIELDS),
        ("OUTSTANDING", registers.OUTSTANDING_FIELDS),
    ):
        macro_groups.append({})
        for name, shift in get_field_shifts(fields).items():
            macro_groups[-1][f"{register_name}_{name.upper()}_SHIFT"] = shift
            macro_groups[-1][f"{register_name}_{name.upper()}_MASK"] = (
                f"0x{(1 << fields[name]) - 1 << shift:X}u"
            )
    body = "\n".join(
        "".join(f"#define HDLOOM_{name} {value}\n" for name, value in group.items()) for group in macro_groups
    )
    return (
        "/* The registers of the hdloom accelerator: 32-bit words, at these byte offsets. */\n"
        f"#ifndef HDLOOM_REGISTERS_H\n#define HDLOOM_REGISTERS_H\n\n{body}\n#endif\n"
    )

"""Choose the default configuration for a part and toolchain, and reject one that cannot be built."""

from hdloom.core.config import CONFIGS, Config
from hdloom.support.errors import InputError
from hdloom_hw.flow.openxc7_installation import Engine, find_nextpnr
from hdloom_hw.flow.utilisation import Utilisation, check_fit, estimate_utilisation, find_overflows

# Each tuple is in order of preference.
_VIVADO_CONFIGS = ("z7020", "z7010")
_HIMBAECHEL_CONFIGS = ("z7020-small", "z7010-open")
_OPENXC7_CONFIGS = ("z7020-open", *_HIMBAECHEL_CONFIGS)

SMALLER_CONFIG_HINT = "Pass --config a TOML file with fewer lanes or tables"


def select_default_config(part: str, toolchain: str) -> Config:
    """Return the fastest built-in configuration that `toolchain` can build for `part`, else the smallest."""
    return _find_fitting_config(part, toolchain) or _list_candidates(toolchain)[-1]


def check_buildable(config: Config, part: str, toolchain: str) -> None:
    """Raise `InputError` if the estimated utilisation of `config` exceeds the capacity of `part`."""
    utilisation = _estimate_for_toolchain(config, toolchain)
    if find_overflows(utilisation, part):
        check_fit(config, utilisation, part, _format_config_hint(part, toolchain))


def check_no_dsp_adders(config: Config, part: str) -> None:
    """Raise `InputError` if `config` uses DSPs, which the open toolchain configures incorrectly."""
    if config.dsp_adders:
        raise InputError(
            f"configuration {config.name!r} has dsp_adders={config.dsp_adders}, and the open toolchain "
            f"configures DSPs incorrectly. {_format_config_hint(part, 'openxc7')}, or use Vivado"
        )


def _format_config_hint(part: str, toolchain: str) -> str:
    config = _find_fitting_config(part, toolchain)
    return f"Use --config {config.name}" if config else SMALLER_CONFIG_HINT


def _find_fitting_config(part: str, toolchain: str) -> Config | None:
    for config in _list_candidates(toolchain):
        if not find_overflows(_estimate_for_toolchain(config, toolchain), part):
            return config
    return None


def _list_candidates(toolchain: str) -> list[Config]:
    names: tuple[str, ...] = _VIVADO_CONFIGS
    if toolchain == "openxc7":
        nextpnr = find_nextpnr()
        names = _HIMBAECHEL_CONFIGS if nextpnr and nextpnr.engine is Engine.HIMBAECHEL else _OPENXC7_CONFIGS
    return [CONFIGS[name] for name in names]


def _estimate_for_toolchain(config: Config, toolchain: str) -> Utilisation:
    return estimate_utilisation(config, open_toolchain=toolchain == "openxc7")

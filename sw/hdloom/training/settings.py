"""Recipe names and settings. The command line imports this module, so it must not import NumPy or PyTorch."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from hdloom.support.validation import check_choice, check_number

RECIPES = ("tuned", "paper", "fixed-encoder")


def _define_setting(default: Any, help_text: str, **constraints: Any) -> Any:
    return field(default=default, metadata={"help": help_text, **constraints})


@dataclass(frozen=True)
class PaperSettings:
    """Hyperparameters of the `paper` and `fixed-encoder` recipes, validated on construction.

    Each field is a flag of `hdloom train` and a parameter of `TrainableHD`. Its metadata holds the `help`
    text and, unless it is a boolean, its `choices` or inclusive `range`.
    """

    learning_rate: float | None = _define_setting(
        None, "Step size.  [default: 0.01, or 0.0001 with Adam]", type=float, range=(1e-12, 1e3)
    )
    batch_size: int = _define_setting(
        32, "Samples summed in one update; 1 updates after every sample.", range=(1, 1 << 30)
    )
    optimiser: str = _define_setting("sgd", "Optimisation algorithm.", choices=("sgd", "momentum", "adam"))
    momentum: float = _define_setting(
        0.9, "Momentum coefficient, or Adam's first-moment decay.", range=(0, 0.9999)
    )
    encoder_interval: int = _define_setting(
        10,
        "Train the encoder weights and re-encode every n-th epoch; 1 disables the hypervector cache.",
        range=(1, 1 << 30),
    )
    qat: bool = _define_setting(True, "Quantisation-aware training: quantise weights in the forward pass.")
    range_rate: float = _define_setting(
        0.01, "Coefficient of the moving minimum and maximum of the weights.", range=(1e-12, 1)
    )
    drift_threshold: float = _define_setting(
        0.01,
        "Requantise a matrix once it has changed by this fraction of its norm; 0 requantises every step.",
        range=(0, 1),
    )
    unit_length: bool = _define_setting(True, "Scale each sample to unit length.")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, constraints = getattr(self, setting.name), setting.metadata
            if value is None and setting.default is None:
                continue
            if "range" in constraints:
                minimum, maximum = constraints["range"]
                number_type = Integral if isinstance(setting.default, int) else Real
                check_number(setting.name, value, minimum, maximum, number_type)
            else:
                check_choice(setting.name, value, constraints.get("choices", (True, False)))

"""Quantise float tensors, and assemble the integer model from them."""

import torch
from torch import Tensor

from hdloom.core.integer_model import IntegerModel
from hdloom.core.limits import MAX_BIAS
from hdloom.core.quantisation import get_max_weight


def quantise_weights(weights: Tensor, step_size: Tensor | float, bits: int) -> Tensor:
    """Round `weights / step_size` to the nearest `bits`-bit weights, returned as floats.

    The hardware supports the integers from -127 to 127 at 8 bits, and only odd integers below 8 bits.
    """
    max_weight = get_max_weight(bits)
    if bits == 8:
        return (weights / step_size).round_().clamp_(-max_weight, max_weight)
    return (weights / (2 * step_size)).floor_().mul_(2).add_(1).clamp_(-max_weight, max_weight)


def build_integer_model(
    encoder_weights: Tensor,
    feature_means: Tensor,
    encoder_bias: Tensor,
    class_weights: Tensor,
    class_bias: Tensor,
    weight_bits: int,
) -> IntegerModel:
    """Build the integer model that computes the following scores for a sample `x`.

        class_weights @ sign((x - feature_means) @ encoder_weights + encoder_bias) + class_bias

    `encoder_weights`, shape `(feature_count, dim)`, and `class_weights`, shape `(class_count, dim)`, must
    already be quantised.
    """
    encoder_weights, feature_means, encoder_bias, class_weights, class_bias = (
        tensor.cpu().double()
        for tensor in (encoder_weights, feature_means, encoder_bias, class_weights, class_bias)
    )
    # No int8 sample has a projection of this magnitude, so clamping to it changes no sign.
    max_threshold = 128 * encoder_weights.abs().sum(0) + 1
    thresholds = (feature_means @ encoder_weights - encoder_bias).ceil().clamp(-max_threshold, max_threshold)
    return IntegerModel(
        encoder_weights.to(torch.int8).contiguous().numpy(),
        thresholds.to(torch.int32).numpy(),
        class_weights.to(torch.int8).contiguous().numpy(),
        class_bias.round().clamp(-MAX_BIAS, MAX_BIAS).to(torch.int32).numpy(),
        weight_bits,
    )

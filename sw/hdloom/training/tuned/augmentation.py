"""Image augmentation by small random affine transforms: rotation, scaling, shear and translation."""

import math
import re
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from hdloom.support.errors import InputError

# Standard deviation of each entry of the affine matrix, in image coordinates that run from -1 to 1.
_AFFINE_STD = 0.05


@dataclass(frozen=True)
class ImageShape:
    """Shape of an image that is flattened in row-major order, with channels last."""

    height: int
    width: int
    channel_count: int = 1

    @classmethod
    def from_parameter(cls, image: Any, feature_count: int) -> ImageShape:
        """Parse `TrainableHD`'s `image`: a string such as "28x28" or "32x32x3", or a tuple or list of sizes.

        Raise `InputError` if it is malformed, or if the product of the sizes is not `feature_count`.
        """
        text = "x".join(map(str, image)) if isinstance(image, (tuple, list)) else str(image)
        if not re.fullmatch(r"[0-9]{1,9}([x×][0-9]{1,9}){1,2}", text.lower()):
            raise InputError(
                f"image must be HEIGHTxWIDTH or HEIGHTxWIDTHxCHANNELS, such as 28x28, not {image!r}"
            )
        sizes = [int(size) for size in re.findall("[0-9]+", text)]
        if math.prod(sizes) != feature_count:
            raise InputError(
                f"a {text} image has {math.prod(sizes):,} values, but a row has {feature_count:,}"
            )
        return cls(*sizes)

    def warp_images(self, flat_images: Tensor, noise: Tensor) -> Tensor:
        """Apply a separate affine transform to each row of `flat_images`, and return the same shape.

        `noise` is standard normal, shape `(image_count, 6)`. It perturbs the identity transform.
        """
        device = flat_images.device
        matrices = torch.eye(3, 2, device=device) + _AFFINE_STD * noise.view(-1, 3, 2)
        y_coordinates, x_coordinates = (
            (2 * torch.arange(size, device=device) + 1) / size - 1 for size in (self.height, self.width)
        )
        # Equivalent to `affine_grid`, which is several times slower.
        row_offsets = matrices[:, None, 2] + y_coordinates[:, None] * matrices[:, None, 1]
        column_offsets = (x_coordinates[:, None] * matrices[:, None, 0]).view(len(flat_images), 1, -1)
        grid = (row_offsets.repeat(1, 1, self.width) + column_offsets).view(-1, self.height, self.width, 2)
        images = flat_images.view(-1, self.height, self.width, self.channel_count).permute(0, 3, 1, 2)
        warped = grid_sample(images, grid, padding_mode="border", align_corners=False)
        return warped.permute(0, 2, 3, 1).reshape(flat_images.shape)

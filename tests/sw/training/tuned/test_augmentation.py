import numpy as np
import pytest
import torch
from torch.nn.functional import affine_grid, grid_sample

from hdloom import Model, TrainableHD
from hdloom.training.tuned.augmentation import ImageShape
from support.cli_runner import run_cli, run_cli_expecting_error


@pytest.mark.parametrize("shape", ["5x7x3", "5X7X3", "5×7×3", (5, 7, 3)])
def test_image_shape_parses_string_or_tuple(shape):
    assert ImageShape.from_parameter(shape, 105) == ImageShape(5, 7, 3)


def test_warp_images_matches_pytorch_affine_grid_on_each_channel():
    generator = torch.Generator().manual_seed(0)
    images, noise = torch.rand(4, 5, 7, 3, generator=generator), torch.randn(4, 6, generator=generator)
    grid = affine_grid(torch.eye(2, 3) + 0.05 * noise.view(4, 3, 2).mT, [4, 3, 5, 7], align_corners=False)
    expected = grid_sample(images.permute(0, 3, 1, 2), grid, padding_mode="border", align_corners=False)
    warped = ImageShape(5, 7, 3).warp_images(images.flatten(1), noise)
    assert torch.allclose(warped, expected.permute(0, 2, 3, 1).flatten(1), atol=1e-5)


def test_train_command_uses_one_scale_and_checks_pixel_count_with_image_flag(tmp_path):
    x = np.random.default_rng(0).random((40, 4, 6)) * np.arange(1, 7)
    np.savez(tmp_path / "a.npz", x_train=x, y_train=np.arange(40) % 2)
    command = ("train", tmp_path / "a.npz", "-o", tmp_path / "model", "--epochs", 2, "--image")
    assert "a row has 24" in run_cli_expecting_error(*command, "5x5")
    run_cli(*command, "4x6")
    scale = Model.load(tmp_path / "model").preprocessor.scale
    assert scale.min() == scale.max() > 0


def test_augmentation_improves_accuracy_on_small_mnist_subset(find_dataset):
    with np.load(find_dataset("mnist")) as data:
        x, y = data["x_train"][:3000], data["y_train"][:3000]

    def measure_accuracy(**parameters):
        return TrainableHD(128, epochs=60, **parameters).fit(x[:500], y[:500]).score(x[500:], y[500:])

    assert measure_accuracy(image=(28, 28)) > measure_accuracy() + 0.015

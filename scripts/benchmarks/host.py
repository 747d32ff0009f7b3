"""Time the host's Python code: the reference model (compared with torchhd), the driver and the simulators."""

import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import click
import numpy as np
from markdown_table import format_duration, print_table_header, print_table_row
from measurement import measure_min_seconds

from hdloom import Model
from hdloom.core.config import CONFIGS
from hdloom.core.registers import HARDWARE_ID, Register
from hdloom.driver.backends import open_driver
from hdloom.driver.driver import Driver
from hdloom.performance.estimate import estimate_performance
from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.verification.random_jobs import generate_random_model, generate_random_samples

CONFIG = CONFIGS["z7020"]
_REGISTER_VALUES = {Register.ID: HARDWARE_ID, Register.CONFIG: CONFIG.fingerprint}


@dataclass(frozen=True)
class Workload:
    """Model dimensions and input batch of one measurement."""

    feature_count: int
    dim: int
    class_count: int
    sample_count: int
    dtype: str = "float32"

    def __str__(self) -> str:
        input_shape = f"{self.sample_count:,} × {self.feature_count} {self.dtype}"
        return f"{input_shape}, D = {self.dim:,}, {self.class_count} classes"

    def make_model_and_samples(self) -> tuple[Model, np.ndarray]:
        """Return a random 8-bit model, and random samples of shape `(sample_count, feature_count)`."""
        rng = np.random.default_rng(0)
        size = (self.sample_count, self.feature_count)
        x = rng.integers(0, 256, size, np.uint8) if self.dtype == "uint8" else rng.standard_normal(size, "f")
        integer_model = generate_random_model(rng, self.feature_count, self.dim, self.class_count, 8)
        return Model(integer_model, Preprocessor.fit(x[:1000]), np.arange(self.class_count)), x


WORKLOADS = (
    Workload(784, 256, 10, 1, "uint8"),
    Workload(784, 256, 10, 10_000, "uint8"),
    Workload(617, 256, 26, 10_000),
    Workload(617, 10_000, 26, 1000),
    Workload(64, 256, 100, 10_000),
    Workload(21, 256, 3, 1),
    Workload(21, 256, 3, 1_000_000),
)


class StubBuffer:
    """DMA buffer in ordinary host memory."""

    address = 0

    def __init__(self, size: int) -> None:
        self.array = np.zeros(size, np.uint8)

    def flush_cache(self, size: int) -> None:
        """Do nothing: there is no cache to flush."""

    def invalidate_cache(self, size: int) -> None:
        """Do nothing: there is no cache to invalidate."""

    def free_memory(self) -> None:
        """Do nothing: the array is garbage-collected."""


class StubDevice:
    """Device that is never busy, so that a driver call measures only host time."""

    allocate = StubBuffer

    def read_register(self, offset: int) -> int:
        """Return the value of the ID or CONFIG register, or 0 for any other offset."""
        return _REGISTER_VALUES.get(offset, 0)

    def write_register(self, offset: int, value: int) -> None:
        """Ignore the register write."""

    def wait_cycles(self, cycles: int) -> None:
        """Return immediately."""

    def close(self) -> None:
        """Do nothing: the stub holds no resources."""


def time_torchhd_inference(workload: Workload, x: np.ndarray) -> float:
    """Return torchhd's seconds for the same inference: projection, sign and a dot product with each class."""
    import torch
    import torchhd

    encoder = torchhd.embeddings.Projection(workload.feature_count, workload.dim)
    centroids = torchhd.models.Centroid(workload.dim, workload.class_count)

    @torch.inference_mode()
    def predict_labels() -> object:
        batches = torch.from_numpy(x).split(1024)
        return torch.cat([centroids(encoder(batch.float()).sign(), dot=True).argmax(1) for batch in batches])

    return measure_min_seconds(predict_labels)


def benchmark_reference() -> None:
    """Print the time of `Model.predict`, and of torchhd, for each workload."""
    print_table_header("`Model.predict`, scaling included", "Shape", "hdloom", "torchhd, float32", "Ratio")
    for workload in WORKLOADS:
        model, x = workload.make_model_and_samples()
        hdloom_seconds = measure_min_seconds(partial(model.predict, x))
        torchhd_seconds = time_torchhd_inference(workload, x)
        print_table_row(
            workload,
            format_duration(hdloom_seconds),
            format_duration(torchhd_seconds),
            f"{torchhd_seconds / hdloom_seconds:.1f}×",
        )


def benchmark_driver() -> None:
    """Print the host time of each stage of a call, and the estimated accelerator time."""
    columns = ("Packing the model", "Scaling", "Driver", "Accelerator, estimated", "Time to estimate")
    print_table_header("Host time per call to the accelerator", "Shape", *columns)
    for workload in WORKLOADS:
        model, x = workload.make_model_and_samples()
        driver = Driver(StubDevice(), CONFIG, count_cycles=False)
        run_estimate = partial(
            estimate_performance, model.integer, CONFIG, workload.sample_count, loaded=True
        )
        seconds = (
            measure_min_seconds(partial(driver.load_model, model.integer)),
            measure_min_seconds(partial(model.quantise, x)),
            measure_min_seconds(partial(driver.compute_labels, model.quantise(x))),
            workload.sample_count / run_estimate().samples_per_second,
            measure_min_seconds(run_estimate),
        )
        print_table_row(workload, *map(format_duration, seconds))


def benchmark_simulators() -> None:
    """Print the start-up time and speed of each simulator, excluding compilation."""
    print_table_header(
        "The simulators, once compiled", "Back end", "Configuration", "Start", "Cycles per second"
    )
    for backend, config, sample_count in (
        ("verilator", "z7020", 2000),
        ("verilator", "tiny", 2000),
        ("icarus", "tiny", 16),
    ):
        rng = np.random.default_rng(0)
        open_driver(backend, config).close()
        start_time = time.perf_counter()
        with closing(open_driver(backend, config)) as driver:
            startup_seconds = time.perf_counter() - start_time
            driver.load_model(generate_random_model(rng, 5 * driver.config.tile_features, 32, 10, 8))
            samples = generate_random_samples(rng, sample_count, 5 * driver.config.tile_features)
            seconds = measure_min_seconds(partial(driver.compute_scores, samples))
            print_table_row(
                backend,
                config,
                format_duration(startup_seconds),
                f"{driver.read_counters()['cycles'] / seconds:,.0f}",
            )


SECTIONS = {"reference": benchmark_reference, "driver": benchmark_driver, "simulators": benchmark_simulators}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(tuple(SECTIONS)))
def main(sections: tuple[str, ...]) -> None:
    """Run the named sections, or all."""
    for section in sections or SECTIONS:
        SECTIONS[section]()


if __name__ == "__main__":
    main()

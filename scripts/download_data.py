"""Download public data sets and save each as an .npz file that hdloom reads.

    scripts/run python scripts/download_data.py OUTPUT_DIRECTORY [isolet] [mnist] [ucihar]

ISOLET: Ron Cole and Mark Fanty, UCI data set 54. MNIST: Yann LeCun, Corinna Cortes and Christopher Burges.
UCI HAR: Anguita, Ghio, Oneto, Parra and Reyes-Ortiz, UCI data set 240. Each has its own terms of use.
"""

import gzip
import http.client
import io
import subprocess
import urllib.request
import zipfile
import zlib
from pathlib import Path

import click
import numpy as np

from hdloom.support.atomic_write import write_atomically
from hdloom.support.progress import create_progress_bar

UCI_URL = "https://archive.ics.uci.edu/static/public"
# The Common Visual Data Foundation's mirror of the authors' files.
MNIST_URL = "https://storage.googleapis.com/cvdf-datasets/mnist"
# Training row count, test row count and feature count of each data set.
PUBLISHED_SIZES = {
    "isolet": (6238, 1559, 617),
    "mnist": (60000, 10000, 784),
    "ucihar": (7352, 2947, 561),
    "hact": (7352, 2947, 1152),
}
SIGNAL_NAMES = [f"{sensor}_{axis}" for sensor in ("body_acc", "body_gyro", "total_acc") for axis in "xyz"]

Arrays = dict[str, np.ndarray]


def fetch_url(url: str) -> bytes:
    """Download `url` into memory, showing a progress bar."""
    with urllib.request.urlopen(url, timeout=60) as response:
        chunks = []
        with create_progress_bar(
            url.rpartition("/")[2], int(response.headers.get("Content-Length", 0)), "B"
        ) as bar:
            while chunk := response.read(1 << 20):
                chunks.append(chunk)
                bar.update(len(chunk))
    return b"".join(chunks)


def download_isolet(url: str) -> dict[str, Arrays]:
    """Download ISOLET: float32 features, and int64 labels from 0 to 25."""
    archive = zipfile.ZipFile(io.BytesIO(fetch_url(f"{url}/54/isolet.zip")))
    arrays: Arrays = {}
    for split, member in (("train", "isolet1+2+3+4.data.Z"), ("test", "isolet5.data.Z")):
        # The standard library cannot decompress the Unix `compress` (.Z) format, but the gzip program can.
        text = subprocess.run(
            ["gzip", "-dc"], input=archive.read(member), capture_output=True, check=True
        ).stdout
        table = np.loadtxt(io.BytesIO(text), np.float32, delimiter=",")
        arrays |= {f"x_{split}": table[:, :-1], f"y_{split}": table[:, -1].astype(np.int64) - 1}
    return {"isolet": arrays}


def download_mnist(url: str) -> dict[str, Arrays]:
    """Download MNIST: flattened uint8 images, and int64 labels."""

    def download_idx_file(name: str, header_bytes: int) -> np.ndarray:
        return np.frombuffer(
            gzip.decompress(fetch_url(f"{url}/{name}-ubyte.gz")), np.uint8, offset=header_bytes
        )

    arrays: Arrays = {}
    for split, prefix in (("train", "train"), ("test", "t10k")):
        labels = download_idx_file(f"{prefix}-labels-idx1", 8).astype(np.int64)
        images = download_idx_file(f"{prefix}-images-idx3", 16).reshape(len(labels), -1)
        arrays |= {f"x_{split}": images, f"y_{split}": labels}
    return {"mnist": arrays}


def download_ucihar(url: str) -> dict[str, Arrays]:
    """Download UCI HAR: its float32 features as `ucihar`, and its nine raw float16 signals as `hact`."""
    outer_archive = zipfile.ZipFile(
        io.BytesIO(fetch_url(f"{url}/240/human+activity+recognition+using+smartphones.zip"))
    )
    archive = zipfile.ZipFile(io.BytesIO(outer_archive.read("UCI HAR Dataset.zip")))

    def read_table(split: str, name: str, dtype: type) -> np.ndarray:
        return np.loadtxt(archive.open(f"UCI HAR Dataset/{split}/{name}_{split}.txt"), dtype)

    features: Arrays = {}
    signals: Arrays = {}
    for split in ("train", "test"):
        labels_and_subjects = {
            f"y_{split}": read_table(split, "y", np.int64) - 1,
            f"subject_{split}": read_table(split, "subject", np.int64),
        }
        windows = [read_table(split, f"Inertial Signals/{name}", np.float16) for name in SIGNAL_NAMES]
        features |= {f"x_{split}": read_table(split, "X", np.float32), **labels_and_subjects}
        signals |= {f"x_{split}": np.hstack(windows), **labels_and_subjects}
    return {"ucihar": features, "hact": signals}


def save_data_set(path: Path, arrays: Arrays) -> None:
    """Write `arrays` to `path` atomically. Raise `ValueError` if a shape is not the published one."""
    train_row_count, test_row_count, feature_count = PUBLISHED_SIZES[path.stem]
    for split, row_count in (("train", train_row_count), ("test", test_row_count)):
        shape = arrays[f"x_{split}"].shape
        if shape != (row_count, feature_count) or arrays[f"y_{split}"].shape != (row_count,):
            raise ValueError(f"{split} split has shape {shape}, expected {(row_count, feature_count)}")
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    write_atomically(path, buffer.getvalue())
    click.echo(f"Saved {path}")


SOURCES = {
    "isolet": (download_isolet, ["isolet"]),
    "mnist": (download_mnist, ["mnist"]),
    "ucihar": (download_ucihar, ["ucihar", "hact"]),
}
DOWNLOAD_ERRORS = (
    OSError,
    EOFError,
    KeyError,
    ValueError,
    http.client.HTTPException,
    subprocess.CalledProcessError,
    zipfile.BadZipFile,
    zlib.error,
)


@click.command()
@click.argument("output_directory", type=click.Path(file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(list(SOURCES)))
@click.option("--uci-url", default=UCI_URL, show_default=True, help="Base URL of ISOLET and UCI HAR.")
@click.option("--mnist-url", default=MNIST_URL, show_default=True, help="Base URL of MNIST.")
def main(output_directory: Path, names: tuple[str, ...], uci_url: str, mnist_url: str) -> None:
    """Download the named data sets, or all, into OUTPUT_DIRECTORY. Existing files are not overwritten."""
    for name in names or SOURCES:
        download_source, stems = SOURCES[name]
        url = mnist_url if name == "mnist" else uci_url
        missing_paths = [path for stem in stems if not (path := output_directory / f"{stem}.npz").exists()]
        if not missing_paths:
            click.echo(f"{name} is already in {output_directory}")
            continue
        try:
            output_directory.mkdir(parents=True, exist_ok=True)
            data_sets = download_source(url.rstrip("/"))
            for path in missing_paths:
                save_data_set(path, data_sets[path.stem])
        except DOWNLOAD_ERRORS as error:
            raise click.ClickException(f"could not download {name} from {url}: {error}") from error


if __name__ == "__main__":
    main()

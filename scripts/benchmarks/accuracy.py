"""Compare the test accuracy of the default recipe with logistic regression on standardised features.

    OMP_NUM_THREADS=1 scripts/run python scripts/benchmarks/accuracy.py DATA_DIRECTORY [NAME ...]

NAME is an .npz file in DATA_DIRECTORY (without the suffix), a KEEL .dat file there, or a scikit-learn data
set: iris, wine, breast_cancer or digits. All but .npz files are evaluated by 4-fold cross-validation.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd
from data_sets import DataSet, data_directory_argument, load_data_set
from markdown_table import print_table_header, print_table_row
from measurement import time_call
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hdloom import TrainableHD

SCIKIT_LEARN_NAMES = ("iris", "wine", "breast_cancer", "digits")
DEFAULT_NAMES = ("isolet", "ucihar", "hact", "mnist", "mar", "cardio3", *SCIKIT_LEARN_NAMES)


def read_keel_file(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the float features, with text columns one-hot encoded, and the last column's class indices."""
    table = pd.read_csv(path, header=None, comment="@", skipinitialspace=True)
    return pd.get_dummies(table.iloc[:, :-1]).to_numpy(float), pd.factorize(table.iloc[:, -1], sort=True)[0]


def load_splits(data_directory: Path, name: str) -> list[DataSet]:
    """Return the one train/test split of an .npz file, or four stratified folds of any other data set."""
    if name in SCIKIT_LEARN_NAMES:
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    elif name.endswith(".dat"):
        x, y = read_keel_file(data_directory / name)
    else:
        return [load_data_set(data_directory, name)]
    folds = StratifiedKFold(4, shuffle=True, random_state=1).split(x, y)
    return [
        DataSet(x[train_indices], y[train_indices], x[test_indices], y[test_indices])
        for train_indices, test_indices in folds
    ]


def measure_logistic_accuracy(split: DataSet) -> float:
    """Return the test accuracy of logistic regression (C = 1) on standardised features."""
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    model.fit(split.x_train.astype(np.float32), split.y_train)
    return model.score(split.x_test.astype(np.float32), split.y_test)


@click.command(help=__doc__)
@data_directory_argument
@click.argument("names", nargs=-1)
@click.option("--dim", default=256, show_default=True, help="Hypervector dimension.")
@click.option(
    "--seeds", "seed_count", type=click.IntRange(min=1), default=3, show_default=True, help="Number of seeds."
)
def main(data_directory: Path, names: tuple[str, ...], dim: int, seed_count: int) -> None:
    """Print one row of accuracies and training times for each data set."""
    print_table_header(
        f"D = {dim}", "Data", "Mean", "By seed", "Logistic regression", "CPU s per fit", "Wall s per fit"
    )
    for name in names or DEFAULT_NAMES:
        splits = load_splits(data_directory, name)
        accuracies, timings = np.zeros((seed_count, len(splits))), []
        for seed, split_index in np.ndindex(accuracies.shape):
            split, estimator = splits[split_index], TrainableHD(dim, random_state=seed)
            timings.append(time_call(estimator.fit, split.x_train, split.y_train))
            accuracies[seed, split_index] = estimator.score(split.x_test, split.y_test)
        print_table_row(
            name,
            f"{accuracies.mean():.2%}",
            ", ".join(f"{100 * accuracy:.2f}" for accuracy in accuracies.mean(axis=1)),
            f"{np.mean([measure_logistic_accuracy(split) for split in splits]):.2%}",
            *(f"{seconds:.1f}" for seconds in np.mean(timings, axis=0)),
        )


if __name__ == "__main__":
    main()

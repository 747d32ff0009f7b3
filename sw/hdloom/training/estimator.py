"""The scikit-learn classifier."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from hdloom.core.integer_model import IntegerModel
from hdloom.core.limits import MAX_DIM, check_shape
from hdloom.datasets.splitting import select_stratified_indices
from hdloom.models.classifier import Model
from hdloom.models.prototypes import compute_prototypes
from hdloom.preprocessing.preprocessor import Preprocessor
from hdloom.signals.front_end import FrontEnd
from hdloom.support.errors import InputError
from hdloom.support.validation import check_choice, check_number
from hdloom.training.loop import Learner, train_learner
from hdloom.training.paper.learner import PaperLearner
from hdloom.training.settings import RECIPES, PaperSettings
from hdloom.training.tensor_dataset import TensorDataset
from hdloom.training.threads import MIN_WEIGHTS_FOR_MULTITHREADING, use_single_thread
from hdloom.training.tuned.augmentation import ImageShape
from hdloom.training.tuned.hyperparameters import Hyperparameters
from hdloom.training.tuned.learner import TunedLearner
from hdloom.training.tuned.search import search_hyperparameters

# Approximate size of the stratified subsample from which the class prototypes are computed.
_PROTOTYPE_ROW_COUNT = 20_000


class TrainableHD(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Hyperdimensional classifier with a learned encoder.

    Predictions come from the quantised integer model, which the accelerator reproduces bit for bit.

    `learning_rate` and the parameters after it apply only to the "paper" and "fixed-encoder" recipes.
    With the "tuned" recipe, `fit` raises `InputError` if any of them differs from its default.

    Parameters
    ----------
    dim : int, default=256
        Dimension D of the hypervectors.
    weight_bits : {8, 4, 2, 1}, default=8
        Bit width of the encoder weights. Fewer bits run faster on the accelerator.
    recipe : {"tuned", "paper", "fixed-encoder"}, default="tuned"
        Training algorithm. "tuned" searches for its own hyperparameters. "paper" is TrainableHD as
        published (Kim et al., DATE 2023). "fixed-encoder" is "paper" with frozen random encoder weights.
    epochs : int or None, default=None
        Number of passes over the data. With None, `fit` uses the recipe's default (data-dependent for
        "tuned", otherwise 50), and `partial_fit` makes one pass.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=0
        Seed, or a generator to draw it from. None draws a new seed from the operating system.
    spectrum : int or None, default=0
        Number of signal windows concatenated in each row. Each window is replaced by its FFT magnitudes.
        0 or None disables the transform.
    image : tuple of int, str or None, default=None
        Shape of the image in each row, such as (28, 28) or "32x32x3": row-major, with channels last.
        Enables augmentation by random affine transforms, gives all pixels one scale, and skips the
        hyperparameter search. Requires `recipe="tuned"`, and cannot be combined with `spectrum`.
    device : str or torch.device, default="cpu"
        PyTorch device for training, such as "cuda".
    verbose : bool, default=False
        Whether to show progress bars on stderr.
    learning_rate : float or None, default=None
        Step size. None selects 0.01, or 0.0001 with `optimiser="adam"`.
    batch_size : int, default=32
        Number of samples whose updates are summed in one step.
    optimiser : {"sgd", "momentum", "adam"}, default="sgd"
        Optimisation algorithm.
    momentum : float, default=0.9
        Momentum coefficient, or Adam's first-moment decay, from 0 to 0.9999. "sgd" ignores it.
    encoder_interval : int, default=10
        The encoder weights are trained once in this many epochs. The other epochs train only the class
        weights, on cached hypervectors. 1 disables the cache.
    qat : bool, default=True
        Whether to use quantisation-aware training, which quantises the weights in the forward pass.
    range_rate : float, default=0.01
        Coefficient of the exponential moving minimum and maximum that set the quantisation range.
    drift_threshold : float, default=0.01
        A weight matrix is requantised once it has changed by this fraction of its Frobenius norm.
        0 requantises at every step.
    unit_length : bool, default=True
        Whether to scale each centred sample to unit Euclidean length.

    Attributes
    ----------
    model_ : hdloom.Model
        The trained model, which can be saved or loaded into an `Accelerator`.
    classes_ : ndarray of shape (class_count,)
        Sorted class labels.
    history_ : list of dict
        One entry per epoch: "epoch" (from 1), and the "loss" and "accuracy" on its training batches.
    n_features_in_ : int
        Number of columns of `X` in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names of `X` in `fit`. Defined only if `X` was a data frame with string column names.
    """

    def __init__(
        self,
        dim: int = 256,
        *,
        weight_bits: int = 8,
        recipe: str = "tuned",
        epochs: int | None = None,
        random_state: Any = 0,
        spectrum: int | None = 0,
        image: Any = None,
        device: Any = "cpu",
        verbose: bool = False,
        learning_rate: float | None = PaperSettings.learning_rate,
        batch_size: int = PaperSettings.batch_size,
        optimiser: str = PaperSettings.optimiser,
        momentum: float = PaperSettings.momentum,
        encoder_interval: int = PaperSettings.encoder_interval,
        qat: bool = PaperSettings.qat,
        range_rate: float = PaperSettings.range_rate,
        drift_threshold: float = PaperSettings.drift_threshold,
        unit_length: bool = PaperSettings.unit_length,
    ) -> None:
        self.dim = dim
        self.weight_bits = weight_bits
        self.recipe = recipe
        self.epochs = epochs
        self.random_state = random_state
        self.spectrum = spectrum
        self.image = image
        self.device = device
        self.verbose = verbose
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.optimiser = optimiser
        self.momentum = momentum
        self.encoder_interval = encoder_interval
        self.qat = qat
        self.range_rate = range_rate
        self.drift_threshold = drift_threshold
        self.unit_length = unit_length

    def fit(self, X: Any, y: Any, groups: Any = None) -> TrainableHD:
        """Train a new model, discarding any previous one.

        Parameters
        ----------
        X : array-like of shape (sample_count, feature_count)
            Training samples. NaN marks a missing value.
        y : array-like of shape (sample_count,)
            Class labels, of at least two classes.
        groups : array-like of shape (sample_count,), default=None
            Group of each sample, such as its subject or machine. The hyperparameter search holds out
            whole groups for validation.

        Returns
        -------
        self : TrainableHD
            The fitted estimator.
        """
        self.__dict__.pop("model_", None)
        x, y = self._validate_training_data(X, y, reset=True)
        with _convert_value_errors():
            check_consistent_length(y, groups)
        dataset, preprocessor = self._fit_preprocessor(x, y, unique_labels(y))
        self._create_learner(dataset, groups, run_search=True)
        epoch_count = self.epochs or self.learner_.get_default_epoch_count(dataset)
        return self._train_model(dataset, preprocessor, epoch_count)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> TrainableHD:
        """Continue training for `epochs` passes over `X`, or for one if `epochs` is None.

        The first call on an unfitted estimator fixes the feature scaling, so its samples should be
        representative. No hyperparameter search is run.

        Parameters
        ----------
        X : array-like of shape (sample_count, feature_count)
            Training samples. NaN marks a missing value.
        y : array-like of shape (sample_count,)
            Class labels.
        classes : array-like of shape (class_count,), default=None
            Every label that can occur in `y`. Required on the first call, and optional afterwards.

        Returns
        -------
        self : TrainableHD
            The fitted estimator.
        """
        is_first_call = not self.__sklearn_is_fitted__()
        if is_first_call and classes is None:
            raise InputError("classes must be passed on the first call to partial_fit")
        x, y = self._validate_training_data(X, y, reset=is_first_call)
        if is_first_call:
            dataset, preprocessor = self._fit_preprocessor(x, y, unique_labels(classes))
            self._create_learner(dataset, None, run_search=False)
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise InputError(f"classes={classes!r} is not the same as on the first call: {self.classes_!r}")
        else:
            preprocessor = self.model_.preprocessor
            dataset = _make_dataset(preprocessor.quantise(x), y, self.classes_, self.learner_.device)
        return self._train_model(dataset, preprocessor, self.epochs or 1)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each sample.

        Parameters
        ----------
        X : array-like of shape (sample_count, feature_count)
            Samples. NaN marks a missing value.

        Returns
        -------
        labels : ndarray of shape (sample_count,)
            Elements of `classes_`.
        """
        x = self._validate_samples(X)
        return self.model_.predict(x)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Estimate the class probabilities of each sample, as the softmax of its scaled integer scores.

        Parameters
        ----------
        X : array-like of shape (sample_count, feature_count)
            Samples. NaN marks a missing value.

        Returns
        -------
        probabilities : ndarray of shape (sample_count, class_count)
            Columns are in the order of `classes_`.
        """
        x = self._validate_samples(X)
        return self.model_.predict_proba(x)

    def transform(self, X: Any) -> np.ndarray:
        """Encode each sample as a hypervector.

        Parameters
        ----------
        X : array-like of shape (sample_count, feature_count)
            Samples. NaN marks a missing value.

        Returns
        -------
        hypervectors : ndarray of shape (sample_count, dim), dtype int8
            Every element is +1 or -1.
        """
        x = self._validate_samples(X)
        return self.model_.codes(x)

    def _fit_preprocessor(
        self, x: np.ndarray, y: np.ndarray, classes: np.ndarray
    ) -> tuple[TensorDataset, Preprocessor]:
        """Set `classes_`, and return the quantised training set with the preprocessor fitted to `x`."""
        check_shape(1, self.dim, len(classes), self.weight_bits)
        if len(classes) < 2:
            raise InputError(f"training needs two classes or more, but there is only one class: {classes[0]}")
        device = _resolve_device(self.device)
        preprocessor = Preprocessor.fit(
            x, front_end=FrontEnd.from_spectrum(self.spectrum), shared_scale=self.image is not None
        )
        self.classes_ = classes
        return _make_dataset(preprocessor.quantise(x), y, classes, device), preprocessor

    @use_single_thread()
    def _create_learner(self, dataset: TensorDataset, groups: Any, run_search: bool) -> None:
        seed = _resolve_seed(self.random_state)
        common_arguments = (dataset, int(self.dim), int(self.weight_bits), seed)
        self.history_: list[dict[str, float]] = []
        self.learner_: Learner
        if self.recipe != "tuned":
            self.learner_ = PaperLearner(
                *common_arguments, self._make_paper_settings(), freeze_encoder=self.recipe == "fixed-encoder"
            )
            return
        if self.image is not None:
            image_shape = ImageShape.from_parameter(self.image, dataset.feature_count)
            hyperparameters = Hyperparameters(image_shape=image_shape)
        elif run_search:
            groups = None if groups is None else np.asarray(groups).astype(str).ravel()
            hyperparameters = search_hyperparameters(dataset, groups, seed, self.epochs, self.verbose)
        else:
            hyperparameters = Hyperparameters()
        self.learner_ = TunedLearner(*common_arguments, hyperparameters)

    def _train_model(
        self, dataset: TensorDataset, preprocessor: Preprocessor, epoch_count: int
    ) -> TrainableHD:
        weight_count = dataset.feature_count * self.dim
        with use_single_thread() if weight_count < MIN_WEIGHTS_FOR_MULTITHREADING else nullcontext():
            history = train_learner(self.learner_, dataset, epoch_count, self.verbose)
        for entry in history:
            self.history_.append({**entry, "epoch": len(self.history_) + 1})
        integer_model, score_scale = self.learner_.export_model()
        feature_names = tuple(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        prototypes = self._compute_prototypes(integer_model, dataset)
        self.model_ = Model(
            integer_model, preprocessor, self.classes_, feature_names, score_scale, prototypes=prototypes
        )
        return self

    def _compute_prototypes(self, integer_model: IntegerModel, dataset: TensorDataset) -> np.ndarray:
        """Return each class's mean hypervector. A class absent from `dataset` keeps its previous one."""
        subset = dataset.select_rows(
            select_stratified_indices(dataset.labels.cpu().numpy(), _PROTOTYPE_ROW_COUNT)
        )
        labels = subset.labels.cpu().numpy()
        prototypes = compute_prototypes(
            integer_model.compute_codes(subset.values.cpu().numpy()), labels, subset.class_count
        )
        if self.__sklearn_is_fitted__() and self.model_.prototypes is not None:
            is_absent = np.bincount(labels, minlength=subset.class_count) == 0
            prototypes[is_absent] = self.model_.prototypes[is_absent]
        return prototypes

    def _make_paper_settings(self) -> PaperSettings:
        values = {setting.name: getattr(self, setting.name) for setting in fields(PaperSettings)}
        overridden = [name for name, value in values.items() if value != getattr(PaperSettings, name)]
        if overridden and self.recipe == "tuned":
            raise InputError(
                f"{overridden[0]} is a setting of the paper and fixed-encoder recipes, not of tuned"
            )
        return PaperSettings(**values)

    def _validate_training_data(self, x: Any, y: Any, reset: bool) -> tuple[np.ndarray, np.ndarray]:
        """Check the estimator's parameters, and return `x` and `y` as validated arrays."""
        check_choice("recipe", self.recipe, RECIPES)
        check_number("dim", self.dim, 1, MAX_DIM)
        self._make_paper_settings()
        if self.image is not None and (self.spectrum or self.recipe != "tuned"):
            raise InputError("image is supported by the tuned recipe only, and not with spectrum")
        if self.epochs is not None:
            check_number("epochs", self.epochs, 1, 1_000_000)
        with _convert_value_errors():
            x, y = validate_data(self, x, y, reset=reset, ensure_all_finite="allow-nan")
            check_classification_targets(y)
        return x, y

    def _validate_samples(self, x: Any) -> np.ndarray:
        check_is_fitted(self)
        with _convert_value_errors():
            return validate_data(self, x, reset=False, ensure_all_finite="allow-nan")

    @property
    def _n_features_out(self) -> int:
        return self.model_.integer.dim

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


@contextmanager
def _convert_value_errors() -> Iterator[None]:
    """Re-raise a `ValueError` as an `InputError` with the same message."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error


def _make_dataset(
    values: np.ndarray, y: np.ndarray, classes: np.ndarray, device: torch.device
) -> TensorDataset:
    unknown_labels = y[~np.isin(y, classes)]
    if len(unknown_labels):
        raise InputError(f"the label {unknown_labels[0]} is not among the classes {classes.tolist()}")
    return TensorDataset.from_arrays(values, np.searchsorted(classes, y), len(classes), device)


def _resolve_seed(random_state: Any) -> int:
    if isinstance(random_state, (np.random.RandomState, np.random.Generator)):
        return int.from_bytes(random_state.bytes(8), "little")
    if random_state is None:
        return _resolve_seed(np.random.default_rng())
    check_number("random_state (the seed)", random_state, 0, 1 << 64)
    return int(random_state)


def _resolve_device(name: Any) -> torch.device:
    try:
        torch.zeros(1, device=name).cpu()
    # PyTorch raises AssertionError if it was built without support for the device type.
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise InputError(f"PyTorch cannot use the device {name!r}: {str(error).splitlines()[0]}") from error
    return torch.device(name)

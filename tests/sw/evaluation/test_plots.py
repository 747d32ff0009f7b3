import numpy as np

from hdloom.evaluation.plots import plot_confusion_matrix


def test_confusion_matrix_has_true_classes_on_y_axis(evaluation):
    axes = plot_confusion_matrix(evaluation).axes[0]
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["a", "b", "Cat", "dog"]
    assert np.allclose(axes.images[0].get_array()[0], [2 / 3, 1 / 3, 0, 0])

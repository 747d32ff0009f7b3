"""Decompose a linear teacher into one-vs-one classifiers, one for each hypervector dimension."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot


def allocate_class_pairs(logits: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """Assign a pair of classes to each dimension, giving the most dimensions to the most confused pairs.

    `logits` are the teacher's, shape `(sample_count, class_count)`. Return the coding matrix, shape
    `(class_count, dim)`, whose columns have +1 and -1 at their two classes, and the number of dimensions
    that have each column's pair, shape `(dim,)`.
    """
    sample_count, class_count = logits.shape
    probabilities = logits.softmax(1)
    top_two = torch.zeros_like(logits).scatter_(1, logits.topk(2).indices, 1)
    confusion = probabilities.T @ probabilities + 0.02 * (top_two.T @ top_two + sample_count / class_count**2)
    cumulative_weights = confusion.sqrt().triu(1).flatten().cumsum(0)
    quantiles = (torch.arange(dim, device=logits.device) + 0.5) / dim
    pair_indices = torch.searchsorted(cumulative_weights, quantiles * cumulative_weights[-1])
    positive_classes = one_hot(pair_indices // class_count, class_count)
    negative_classes = one_hot(pair_indices % class_count, class_count)
    return (positive_classes - negative_classes).T.float(), pair_indices.bincount()[pair_indices]

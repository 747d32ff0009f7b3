"""L-BFGS on tensors. SciPy's would copy to the host at every step, and PyTorch's takes seconds to import."""

from collections.abc import Callable

from torch import Tensor

_HISTORY_SIZE = 6
_RELATIVE_TOLERANCE = 1e-4
_MAX_LINE_SEARCH_STEPS = 20
_ARMIJO_COEFFICIENT = 1e-4

# A step, the change of the gradient over that step, and their dot product.
type _CurvaturePair = tuple[Tensor, Tensor, float]


def minimise_objective(
    objective: Callable[[Tensor], tuple[float, Tensor]], point: Tensor, max_iterations: int
) -> Tensor:
    """Return an approximate minimiser of `objective`, starting from `point`.

    `objective` returns a positive convex loss and its gradient. Its Hessian should be close to the identity.
    """
    loss, gradient = objective(point)
    history: list[_CurvaturePair] = []
    for _ in range(max_iterations):
        step = -_apply_inverse_hessian(gradient, history)
        for _ in range(_MAX_LINE_SEARCH_STEPS):
            new_loss, new_gradient = objective(point + step)
            if new_loss <= loss + _ARMIJO_COEFFICIENT * _compute_dot_product(step, gradient):
                break
            step /= 4
        else:
            break
        point, gradient_change = point + step, new_gradient - gradient
        curvature = _compute_dot_product(step, gradient_change)
        if curvature <= 0 or loss - new_loss < _RELATIVE_TOLERANCE * loss:
            break
        history = [*history, (step, gradient_change, curvature)][-_HISTORY_SIZE:]
        loss, gradient = new_loss, new_gradient
    return point


def _apply_inverse_hessian(vector: Tensor, history: list[_CurvaturePair]) -> Tensor:
    """Multiply `vector` by the approximate inverse Hessian, using the two-loop recursion."""
    alphas = []
    for step, gradient_change, curvature in reversed(history):
        alphas.append(_compute_dot_product(step, vector) / curvature)
        vector = vector.sub(gradient_change, alpha=alphas[-1])
    if history:
        _, gradient_change, curvature = history[-1]
        vector = vector * (curvature / _compute_dot_product(gradient_change, gradient_change))
    for step, gradient_change, curvature in history:
        beta = _compute_dot_product(gradient_change, vector) / curvature
        vector = vector.add(step, alpha=alphas.pop() - beta)
    return vector


def _compute_dot_product(left: Tensor, right: Tensor) -> float:
    return float(left.flatten() @ right.flatten())

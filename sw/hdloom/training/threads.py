"""Control the number of threads that PyTorch uses for training."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

# With fewer encoder weights, a training step is too short to benefit from multithreading.
MIN_WEIGHTS_FOR_MULTITHREADING = 1 << 20


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Limit PyTorch to one thread within the context.

    Its worker threads busy-wait for one another, which slows training severely on a loaded machine.
    """
    original_thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(original_thread_count)

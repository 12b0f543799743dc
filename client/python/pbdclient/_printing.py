"""Prints an array on the workers as NumPy would. Of a large one, it fetches only the corners."""

from typing import Any

import numpy as np


def text_of(array: Any) -> str:
    options = np.get_printoptions()
    if array.size <= options["threshold"]:
        return str(array.get())
    # The element after the first few only makes NumPy write its ellipsis.
    edge = options["edgeitems"]
    shown = [
        np.r_[: edge + 1, length - edge : length] if length > 2 * edge else np.arange(length)
        for length in array.shape
    ]
    return np.array2string(array[np.ix_(*shown)].get(), threshold=0)

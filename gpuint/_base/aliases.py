"""Names of the types that all layers share."""

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Integers = NDArray[np.int64]
Statuses = NDArray[np.int32]
Flags = NDArray[np.bool_]

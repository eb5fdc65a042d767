"""The distributions of scipy.stats. Nothing here imports SciPy."""

from gpuint._trace.scipy.stats import methods as methods
from gpuint._trace.scipy.stats import multivariate as multivariate

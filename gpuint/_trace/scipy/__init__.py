"""SciPy on tracers. Importing this fills `values.FUNCTIONS` and `substitutes.LIBRARY`."""

from gpuint._trace.scipy import bessel as bessel
from gpuint._trace.scipy import error_function as error_function
from gpuint._trace.scipy import fitpack as fitpack
from gpuint._trace.scipy import gamma as gamma
from gpuint._trace.scipy import integrals as integrals
from gpuint._trace.scipy import interpolators as interpolators
from gpuint._trace.scipy import logsumexp as logsumexp
from gpuint._trace.scipy import matrices as matrices
from gpuint._trace.scipy import polynomials as polynomials
from gpuint._trace.scipy import splines as splines
from gpuint._trace.scipy import stats as stats

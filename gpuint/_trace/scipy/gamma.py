"""SciPy's gamma function and its kin."""

from gpuint._trace.scipy.ufuncs import ufunc

ufunc("gamma")
ufunc("gammaln")

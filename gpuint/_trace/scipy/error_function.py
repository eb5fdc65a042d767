"""The kin of the error function in SciPy."""

from gpuint._trace.scipy.ufuncs import ufunc

ufunc("dawsn")
ufunc("log_ndtr")

"""The kin of the error function in SciPy."""

from gpuint._trace.complexes import Complex, parts
from gpuint._trace.scalars import Real, exact
from gpuint._trace.scipy.ufuncs import call, ufunc
from gpuint._trace.values import Scalar


def _wofz(x: Real, y: Real) -> Complex:
    return Complex(call("wofz_real", exact(x, 0), x, y), call("wofz_imag", exact(x, 0), x, y))


def _erf(z: Scalar) -> Complex:
    return Complex(call("erf_real", *parts(z)), call("erf_imag", *parts(z)))


def _erfc(z: Scalar) -> Complex:
    return Complex(call("erfc_real", *parts(z)), -call("erf_imag", *parts(z)))


def _erfcx(z: Scalar) -> Complex:
    x, y = parts(z)
    return _wofz(-y, x)


def _erfi(z: Scalar) -> Complex:
    """Return -i erf(i z), which is erf with its parts swapped before and after."""
    x, y = parts(z)
    return Complex(call("erf_imag", y, x), call("erf_real", y, x))


ufunc("dawsn")
ufunc("erf", None, _erf)
ufunc("erfc", None, _erfc)
ufunc("erfcinv")
ufunc("erfcx", None, _erfcx)
ufunc("erfi", None, _erfi)
ufunc("erfinv")
ufunc("log_ndtr")
ufunc("voigt_profile")
ufunc("wofz", lambda x: _wofz(*parts(x)), lambda z: _wofz(*parts(z)))

"""The single-index numberings of Zernike polynomials."""

from math import isqrt

from gpuint._base.numbers import as_count, check_choice

_RANGES = {"noll": (1, 2**53), "ansi": (0, 2**53), "fringe": (1, 37)}


def zernike_index(j: int, convention: str) -> tuple[int, int]:
    """Return the orders (n, m) of the Zernike polynomial that a convention numbers `j`.

    Parameters
    ----------
    j : int
        The index. Noll's start at 1 and ANSI's at 0. The Fringe set has 1 to 37, and its last
        term is (12, 0), not the (6, 6) that would continue its pattern.
    convention : {"noll", "ansi", "fringe"}
        "ansi" is also known as OSA, and "fringe" as University of Arizona.

    Returns
    -------
    n, m : int
        The radial and azimuthal orders. m > 0 is cos(m phi), and m < 0 is sin(-m phi).

    Notes
    -----
    Only the index is converted. Fringe polynomials are usually scaled to 1 at the pupil's edge:
    for waves RMS, divide such a coefficient by sqrt(2 (n + 1)), or by sqrt(n + 1) if m is 0.

    Examples
    --------
    >>> from gpuint.psf import zernike_index
    >>> zernike_index(11, "noll"), zernike_index(12, "ansi"), zernike_index(9, "fringe")
    ((4, 0), (4, 0), (4, 0))
    """
    check_choice(convention, "convention", _RANGES)
    first, last = _RANGES[convention]
    j = as_count(j, f"the {convention} index j", first, last)
    if convention == "fringe":
        if j == 37:
            return 12, 0
        # The terms with n + |m| = 2 g end at j = (g + 1)^2. |m| falls to 0, cosine before sine.
        g = isqrt(j - 1)
        n, sine = divmod(j - 1 - g * g + 2 * g, 2)
        return n, n - 2 * g if sine else 2 * g - n
    # Row n of the triangle holds n + 1 terms, of which this is number k.
    n = (isqrt(8 * (j - first) + 1) - 1) // 2
    k = j - first - n * (n + 1) // 2
    if convention == "ansi":
        return n, 2 * k - n
    m = k + (n + k) % 2
    return n, -m if j % 2 else m

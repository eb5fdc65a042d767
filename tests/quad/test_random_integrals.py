"""quad and cubature on a small draw of random integrals, and that draw's exact values."""

# ruff: noqa: B023, E731
import itertools
import math

import mpmath
import numpy as np
import pytest
from numpy import inf, pi
from scipy import integrate, stats

from tests.reference.random_integrals import TOLERANCES, families, score, solve
from tests.reference.random_integrals.shapes import SHAPES

BUNDLES = list(dict.fromkeys(family.bundle for family in families()))
COUNTS = {"1-D": 25, "nested": 10, "cubature": 8, "waves": 50}


@pytest.mark.parametrize("bundle", BUNDLES)
def test_no_random_integral_is_wrong_and_few_are_flagged(fast_device, bundle):
    draws = [one.draw(0, COUNTS[one.group]) for one in families() if one.bundle == bundle]
    for rtol in TOLERANCES[draws[0].family.group]:
        wrong, flagged, due = [], [], 0
        for some, (value, status) in zip(draws, solve(draws, rtol, fast_device), strict=True):
            marks = score(some, value, status == 0, rtol)
            wrong += [f"{some.describe(k)}: got {value[k]:.16g}" for k in marks.wrong]
            flagged += [f"{some.describe(k)}: status {status[k]}" for k in marks.flagged]
            due += len(marks.due)
        assert not wrong, "\n".join([f"{len(wrong)} wrong at {rtol=}", *wrong[:10]])
        summary = f"{len(flagged)} of {due} flagged at {rtol=}"
        most = stats.binom.ppf(0.95, due, 0.02)  # for a share of 2%, in a draw this small
        assert len(flagged) <= most, "\n".join([summary, *flagged[:10]])


@pytest.mark.parametrize("group", TOLERANCES)
def test_most_draws_must_be_met_at_the_tightest_tolerance(group):
    draws = [family.draw(0, 25) for family in families(group=group)]
    rtol = TOLERANCES[group][-1]
    flagged = sum(len(score(some, some.exact, np.zeros(25, bool), rtol).flagged) for some in draws)
    assert flagged > 0.7 * 25 * len(draws)


def outwards(f, origin, sign, length, scale):
    """Integrate away from a point, in long doubles and in the logarithm of the distance.

    The result is NaN if there is mass beyond what long doubles can sample.
    """

    def term(t):
        step = np.exp(np.longdouble(t))
        value = float(step * f(origin + sign * step))
        return value if math.isfinite(value) else 0

    def adaptive(a, b, depth=8):
        """Compare with the halves, since mpmath's own estimate can be far too low."""
        middle = (a + b) / 2
        whole, halves = (mpmath.fp.quad(term, at, maxdegree=4) for at in ([a, b], [a, middle, b]))
        if abs(whole - halves) < 1e-13 or not depth:
            return halves
        return adaptive(a, middle, depth - 1) + adaptive(middle, b, depth - 1)

    near = math.log(abs(origin)) - 42 if origin else -3000
    far = math.log(length) if length < inf else 3000
    if abs(term(near)) > 1e-13 or (length == inf and abs(term(far)) > 1e-16):
        return math.nan
    offsets = [-625, -125, -40, -24, -16, -9, -4, 0, 2, 5, 25, 125, 625]
    cuts = (math.log(min(scale, length)) + offset for offset in offsets)
    edges = sorted({near, far, *(t for t in cuts if near < t < far)})
    return sum(itertools.starmap(adaptive, itertools.pairwise(edges)))


def reference(f, lower, upper, places):
    """Integrate an f whose integral is about 1, by mpmath."""
    points = sorted({lower, upper, *(float(x) for x in places if lower < x < upper)})
    scale = np.ptp([x for x in points if math.isfinite(x)])
    return sum(
        outwards(f, origin, sign, (b - a) / 2, scale)
        for a, b in itertools.pairwise(points)
        for origin, sign in ((a, 1), (b, -1))
        if math.isfinite(origin)
    )


def ratio_to_exact(draws, index):
    """Integrate a product of shapes along each axis, through its largest value at the places."""
    family, places = draws.family, [np.longdouble(x[index]) for x in draws.places]
    args = [np.longdouble(array[index]) for array in draws.args]
    _, limits = draws.plain(index)
    exact = np.longdouble(draws.exact[index])
    if "triangle" in family.name:  # half of the square
        limits[1], exact = limits[0], 2 * exact
    elif family.group == "nested":
        limits[1] = limits[1](None)

    def f(*x):
        return family.f(x, *args) if family.group == "cubature" else family.f(*x, *args)

    if len(limits) == 1:
        return reference(lambda x: f(x) / exact, *limits[0], places)
    grid = itertools.product(*([x for x in places if a < x < b] for a, b in limits))
    top = max(grid, key=lambda point: f(*point))
    ratio = f(*top) / exact
    for k, ends in enumerate(limits):
        side = lambda x: f(*top[:k], x, *top[k + 1 :]) / f(*top)
        x = top[k] + np.outer([-1, 1], 10.0 ** np.arange(-300, 300)).ravel()
        # A rough value, since mpmath's tolerance is absolute.
        size = np.nanmax([abs(at - top[k]) * side(at) for at in x if ends[0] < at < ends[1]])
        ratio *= size * reference(lambda x: side(x) / size, *ends, places)
    return float(ratio)


PRODUCTS = [one for one in families("^(?!.*(endless|_pole|pole_at))") if one.draw(0, 1).places]


@pytest.mark.parametrize("family", PRODUCTS, ids=lambda family: family.name)
def test_exact_values_of_shapes_and_their_products_agree_with_mpmath(family):
    draws = family.draw(0, 200)
    with np.errstate(all="ignore"):
        ratios = (ratio_to_exact(draws, k) for k in np.flatnonzero(draws.reach < 1e-12))
        ratios = list(itertools.islice(filter(math.isfinite, ratios), 2))
    assert ratios == pytest.approx([1, 1], rel=1e-12, abs=0)


@pytest.mark.parametrize("name", ["one_sided_pole", "two_poles", "pole_at_a_root"])
@np.errstate(all="ignore")
def test_antiderivatives_hold_between_poles_and_are_continuous_across_them(name):
    """Long doubles cannot sample all the mass at such a pole."""
    shape = SHAPES[name]
    lower, upper, parameters = shape.sample(np.random.default_rng(0), 20, 100)
    for k in np.flatnonzero(parameters[1] > -0.9):
        p = [np.longdouble(each[k]) for each in parameters]
        poles = [place for place, _, _ in shape.poles(*p)]
        for a, b in itertools.pairwise([lower[k], *poles, upper[k]]):
            a, b = float(a + (b - a) / 10), float(b - (b - a) / 10)
            exact = float(shape.antiderivative(b, *p) - shape.antiderivative(a, *p))
            found = integrate.fixed_quad(shape.g, a, b, tuple(p), n=60)[0]
            assert found == pytest.approx(exact, rel=1e-8, abs=0)
        for place, power, _ in shape.poles(*p):
            wide, narrow = (
                np.ptp(shape.antiderivative(place * (1 + np.longdouble([-step, step])), *p))
                for step in (1e-10, 1e-15)
            )
            assert narrow < 1.01 * wide * max(1e-5 ** (1 + power), 0.5)


def test_waves_to_infinity_are_dirichlets_integral_or_have_none():
    for family in families("endless"):
        draws = family.draw(0, 20)
        factor = draws.args[0] if family.bundle == "scale" else 1
        expected = np.where(draws.args[-1] == 1, factor * pi / 2, np.nan)
        np.testing.assert_allclose(draws.exact, expected, rtol=1e-15)


def draws_in_reach(name):
    """Yield the integrand, limits, arguments and exact value of two draws of a family."""
    draws = families(name)[0].draw(0, 50)
    for k in np.flatnonzero(np.isfinite(draws.exact) & (draws.reach < 1e-12))[:2]:
        yield *draws.plain(k), [array[k] for array in draws.args], draws.exact[k]


@np.errstate(all="ignore")
def test_exact_values_of_round_features_agree_with_mpmath():
    """Each is integrated along one ray from its centre."""
    quad, ratios = mpmath.fp.quad, []
    for f, _, (m, s, slope, w), exact in draws_in_reach("ridge"):
        mass = quad(lambda t: t * f(m + s * t, slope * (m + s * t)), [0, 3, 12])
        ratios += [2 * pi * s * w * mass / exact]
        assert f(m, slope * m + w) == pytest.approx(f(m + s, slope * (m + s)))
    for f, _, (s, a, b, r, _), exact in draws_in_reach("spot"):
        mass = quad(lambda t: t * (f(a + r * t, b) - 1), [0, 3, 10])
        ratios += [(s * s / 2 + 2 * pi * r * r * mass) / exact]
    for f, _, (_, a, b, r), exact in draws_in_reach("disc"):
        ratios += [2 * pi * r * r * quad(lambda t: t * f(a, b + r * t), [0, 1, 2]) / exact]
    for name, sphere in [("2-D", 2 * pi), ("3-D", 4 * pi)]:
        for f, limits, (s, _), exact in draws_in_reach(name):
            d, halved = len(limits), sum(lower == 0 for lower, _ in limits)
            mass = outwards(lambda t: t ** (d - 1) * f(s * t), 0, 1, inf, 1)
            ratios += [sphere / 2**halved * s**d * mass / exact]
    assert ratios == pytest.approx([1] * 10, rel=1e-11, abs=0)


def test_exact_values_of_radial_powers_agree_with_mpmath():
    """The divergence of (x, y) f is (2 - p) f, so the integral is one along the sides."""
    ratios = []
    for f, (xs, ys), (s, p), exact in draws_in_reach("radial power"):
        flux = 0
        for sides, (a, b) in [(xs, ys), (ys, xs)]:
            for side in filter(None, sides):
                flux += s * abs(side) * mpmath.fp.quad(lambda t: f(side, s * t), [a / s, 0, b / s])
        ratios += [flux / (2 - p) / exact]
    assert ratios == pytest.approx([1, 1], rel=1e-12, abs=0)

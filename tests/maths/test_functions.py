"""The functions that generated code calls, on the host."""

import platform
import shutil

import numpy as np
import pytest

from tests.maths.cases import CASES
from tests.maths.harness import COMPILER, Library

TARGETS = {"native": ["-march=native"]}
if platform.machine() == "x86_64":
    TARGETS["no FMA"] = ["-march=x86-64"]


@pytest.fixture(scope="module", params=TARGETS)
def library(request, tmp_path_factory):
    if not shutil.which(COMPILER[0]):
        pytest.skip("needs a C compiler")
    return Library(tmp_path_factory.mktemp("maths"), TARGETS[request.param])


@pytest.mark.parametrize("form", ["scalar", "lanes"])
@pytest.mark.parametrize("name", CASES)
def test_a_function_is_within_its_bound(library, name, form):
    CASES[name].check(library.call(form, name, *CASES[name].args))


@pytest.mark.parametrize("name", CASES)
def test_a_lane_does_not_depend_on_its_neighbours(library, name):
    args = CASES[name].args
    alone = library.call("scalar", name, *args)
    for order in np.argsort(args[-1]), np.random.default_rng(0).permutation(len(alone)):
        together = library.call("lanes", name, *(arg[order] for arg in args))
        np.testing.assert_array_equal(together, alone[order])


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("sin", np.pi / 2 - 1e-7, np.pi / 2 + 1e-7),
        ("cos", np.pi - 1e-7, np.pi + 1e-7),
        ("tanh", -25, 25),
        ("erf", -7, 7),
        ("j0", 0, 1e-7),
        ("sinc", 0, 1e-7),
    ],
)
def test_a_bounded_function_never_passes_one(library, name, low, high):
    assert np.abs(library.call("lanes", name, np.linspace(low, high, 10**5))).max() == 1


@pytest.mark.parametrize("wrong", [np.nan, np.inf, 1.001])
def test_the_check_refuses_a_wrong_value(wrong):
    found = CASES["sin"].expected.copy()
    found[100] *= wrong
    with pytest.raises(AssertionError, match="gives"):
        CASES["sin"].check(found)

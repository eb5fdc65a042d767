"""Each keyword of a function's twins in SciPy is taken, or refused with the way to do the same."""

import inspect

import pytest
from scipy import integrate, optimize

import gpuint
from gpuint._base.keywords import WAYS

TWINS = {
    "quad": (gpuint.quad, ["quad", "quad_vec", "tanhsinh"]),
    "fixed_quad": (gpuint.fixed_quad, ["fixed_quad"]),
    **{name: (getattr(gpuint, name), [name]) for name in ("dblquad", "tplquad", "nquad")},
    "cubature": (gpuint.cubature, ["cubature", "nquad"]),
    "qmc.integrate": (gpuint.qmc.integrate, ["qmc_quad"]),
    "ode.solve": (gpuint.ode.solve, ["solve_ivp", "odeint"]),
    "trapz": (gpuint.trapz, ["trapezoid"]),
    "simpson": (gpuint.simpson, ["simpson"]),
    "cumulative_trapezoid": (gpuint.cumulative_trapezoid, ["cumulative_trapezoid"]),
    "cumulative_simpson": (gpuint.cumulative_simpson, ["cumulative_simpson"]),
    "curve_fit": (gpuint.curve_fit, ["curve_fit"]),
    "swarm.minimize": (gpuint.swarm.minimize, ["differential_evolution"]),
}


def keywords_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name for each in parameters if each.kind is not each.VAR_KEYWORD}


def call(function, **keywords):
    parameters = inspect.signature(function).parameters.values()
    function(**{each.name: None for each in parameters if each.default is each.empty}, **keywords)


@pytest.mark.parametrize("name", TWINS)
def test_every_keyword_of_scipys_is_taken_or_has_a_way(name):
    ours, twins = TWINS[name]
    known = vars(integrate) | vars(optimize)
    theirs = {keyword for twin in twins if twin in known for keyword in keywords_of(known[twin])}
    for keyword in theirs - keywords_of(ours):
        with pytest.raises(TypeError, match=f"{name} does not take SciPy's {keyword}. [A-Z]"):
            call(ours, **{keyword: 1})


@pytest.mark.parametrize("name", WAYS)
def test_a_table_holds_no_keyword_that_is_taken(name):
    assert not keywords_of(TWINS[name][0]) & set(" ".join(WAYS[name]).split())


@pytest.mark.parametrize("name", TWINS)
def test_other_keywords_are_refused_as_by_python(name):
    with pytest.raises(TypeError, match="unexpected keyword argument 'colour'"):
        call(TWINS[name][0], colour=1)


def test_all_keywords_are_named_at_once():
    with pytest.raises(TypeError, match=r"hmax. Use max_step.\n.*tcrit. Use points"):
        call(gpuint.ode.solve, hmax=1, tcrit=[1])

"""What a program is to compute from a graph."""

from typing import NamedTuple

ARRAYS, MORE_NUMBERS, FIRST_ARGUMENT = range(3)  # the inputs of a program


class Sampling(NamedTuple):
    """How a function is integrated over the unit cube."""

    is_sobol: bool
    is_log: bool
    guard: bool
    dimensions: int = 0  # if they are few; else the kernel is told at run time


class Plane(NamedTuple):
    """One real part of a grid, as in csrc/stencil/rule.h."""

    input: int
    is_single: bool
    step: int
    part: int


class Layout(NamedTuple):
    """What the host must know of a stencil, as in csrc/stencil/evolve.h."""

    dims: int
    fields: int
    changes: tuple[int, ...]
    reach: tuple[int, ...]
    cells: int
    fused_cells: int
    spread: tuple[int, ...]


class Stencil(NamedTuple):
    """How a recipe's outputs, one for each stage, step some fields."""

    layout: Layout
    planes: tuple[Plane, ...]
    changes: tuple[tuple[int, ...], ...]  # the plane of each node of each output
    first_cval: int  # the place among the graph's numbers of the first plane's; the others follow


class Fitting(NamedTuple):
    """How a recipe's outputs, which are those of csrc/fit/points.h, depend on a fit's state."""

    parameters: tuple[int, ...]  # binders, as are the next two
    is_last: int  # whether the evaluation is for the covariance alone
    indices: tuple[int, ...]
    lengths: tuple[int, ...]  # the places of the data's among the graph's numbers
    is_poisson: bool
    is_single: bool  # whether the model is computed in float32


class Recipe(NamedTuple):
    """The nodes that a program computes, and how it is run."""

    outputs: tuple[tuple[int, ...], ...]  # the one or two parts of each value
    arguments: int  # how many inputs are the user's
    repeats: bool  # whether it runs often enough for hoisted work to be worth a kernel
    # These are for an adaptive rule, which integrates each value by itself.
    variables: tuple[int, ...] = ()
    lower: tuple[int, ...] = ()
    upper: tuple[int, ...] = ()
    next_break: int = 0  # the first break point after the variable, or infinity
    guard: bool = False
    sampling: Sampling | None = None
    is_system: bool = False  # whether the only output is an ODE, whose results are the call's
    stencil: Stencil | None = None
    inherited: tuple[tuple[int, ...], ...] = ()  # for each value: see inherited.py
    scale: tuple[int, ...] = ()  # with log=True, the nodes that quad/logarithm.h sets
    is_piece: bool = False  # as in an Integrand
    fitting: Fitting | None = None

    def binders(self) -> tuple[int, ...]:
        """Return the variables that its kernel supplies."""
        fitting = self.fitting
        return (
            (*fitting.parameters, fitting.is_last, *fitting.indices) if fitting else self.variables
        )

    def parts(self) -> list[int]:
        """Return the nodes of all outputs."""
        return [part for output in self.outputs for part in output]

    def roots(self) -> list[int]:
        """Return every node that it asks for."""
        errors = [node for nodes in self.inherited for node in nodes]
        breaks = [self.next_break] * bool(self.variables)
        return [*self.parts(), *errors, *self.lower, *self.upper, *breaks]

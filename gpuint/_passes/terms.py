"""An integrand on the cube as a sum of terms, for the guard's search: see csrc/qmc/term.h.

A second mode or a rare step hides in the integrand's value, but not in its own term. So the sums,
choices and products above each such term are rewritten to give that term's logarithm alone.
"""

import enum

from gpuint._ir.graph import CHOICES, ELEMENT, LOOPS, STEPS, Graph
from gpuint._ir.operations import LIBRARY

_GENTLE = {"sin", "cos", "ndtri", "log", "log1p", "log2", "log10", "cbrt", "arcsinh"}
_CONFINING = (LIBRARY - _GENTLE) | STEPS | CHOICES | {"prod", "amax", "amin", "table"}
SIGMOIDS = {"expit", "ndtr", "erf", "erfc", "tanh", "arctan"}
_SCALINGS = {"multiply", "divide", "negative"}
_SUMS = {"add", "subtract"}
_EXTREMES = {"maximum", "minimum", "amax", "amin"}
_TRANSPARENT = {"log", "log1p", "expm1", "sinh", "arcsinh", "surrogate"}  # these keep a mode
_LOOKUPS = {"table", "floor", "ceil", "trunc", "rint"}
_FOLDS = {"square", "absolute", "power", "cosh", "sin", "cos"}  # take a value more than once
_POLES = {"power", "tan", "gamma"}
_POWERS = {"negative": "1", "absolute": "1", "square": "2", "sqrt": "0.5"}


class View(enum.Enum):
    """What is computed of a node, with the letter of its C variable."""

    EXPONENT = "e"  # a gi_term: its value, which is a logarithm
    SIZE = "t"  # a gi_term: the logarithm of its size
    GATE = "g"  # a gi_gate: how far it is from switching; for a count, whether any holds
    EVERY = "a"  # a gi_gate: whether all that a count counts hold


class Terms:
    """The formulas of the views that some roots need. `v7` in one is the value of node 7."""

    def __init__(self, graph: Graph, roots: list[int], is_log: bool) -> None:
        self.graph, self._point = graph, graph.free[graph.add("point", None)]
        self.formulas: dict[tuple[View, int], str] = {}
        self.starts: dict[tuple[View, int], str] = {}  # of loops, whose formulas take in a term
        self.backgrounds: set[str] = set()  # conditions, of which one holds if terms can hide
        self.values: set[int] = set()  # the nodes in {braces}, to be replaced by their values
        self._confined: set[int] = set()  # may be large in a small part of the cube only
        self._truths: set[int] = set()
        self._switches: set[int] = set()  # truths and sigmoids, scaled and shifted
        self._counts: set[int] = set()  # weighted sums of truths
        self._branched: set[int] = set()  # exponents that hold terms
        self._bumps: set[int] = set()  # exponentials and poles, and their products
        self._wanted: dict[tuple[View, int], bool] = {}  # and whether its terms are the root's
        self._offers = True
        self.nodes = nodes = graph.reach(roots, self.moves)
        for number in nodes:
            self._classify(number)
        is_confined = is_log or not self._confined.isdisjoint(roots)
        self.has_tails = is_confined and any(map(self.is_complement, nodes))
        self.has_poles = any(self.is_pole(n) or graph.nodes[n][0] in _POLES for n in nodes)
        self.has_wells = self._has_wells(nodes, roots if is_log else [])
        self.lookups = {n for n in nodes if graph.nodes[n][0] in _LOOKUPS}
        view = View.EXPONENT if is_log else View.SIZE
        self.roots = [self._view(view, root) for root in roots]
        # In this order, since each view of a node may ask for the next.
        rules = {View.EXPONENT: self._exponent, View.SIZE: self._size, View.GATE: self._gate}
        rules[View.EVERY] = lambda number: self._tally(View.EVERY, number)
        for number in reversed(nodes):
            for view, rule in rules.items():
                if (view, number) in self._wanted:
                    self._offers = self._wanted[view, number]
                    self.formulas[view, number] = rule(number)

    def moves(self, number: int) -> bool:
        """Say whether a node depends on the point."""
        return bool(self.graph.free[number] & self._point)

    def is_complement(self, number: int) -> bool:
        """Say whether a node is 1 - u, as in the map of an infinite range."""
        operation, _, *operands = self.graph.nodes[number]
        return (
            operation == "subtract"
            and self._literal(operands[0]) == 1
            and self.graph.nodes[operands[1]][0] == "coordinate"
        )

    def _literal(self, number: int) -> float | None:
        operation, attribute = self.graph.nodes[number][:2]
        return float(attribute) if operation == "literal" else None

    def _moving(self, number: int) -> list[int]:
        return [each for each in self.graph.nodes[number][2:] if self.moves(each)]

    def _is_scaled(self, number: int) -> bool:
        """Say whether a node is a constant times its one moving operand."""
        operation, _, *operands = self.graph.nodes[number]
        moving = self._moving(number)
        is_reciprocal = operation == "divide" and self.moves(operands[1])
        return operation in _SCALINGS and len(moving) == 1 and not is_reciprocal

    def _is_reciprocal(self, number: int) -> bool:
        """Say whether a node is 1 / u or 1 / (1 - u), as in the map of an infinite range."""
        operation, _, *operands = self.graph.nodes[number]
        if operation != "divide" or self._literal(operands[0]) != 1:
            return False
        return self.graph.nodes[operands[1]][0] == "coordinate" or self.is_complement(operands[1])

    def is_pole(self, number: int) -> bool:
        """Say whether a node's divisor moves, other than in the map of an infinite range."""
        operation, _, *operands = self.graph.nodes[number]
        return operation == "divide" and self.moves(operands[1]) and not self._is_reciprocal(number)

    def _has_wells(self, nodes: list[int], exponents: list[int]) -> bool:
        """Say whether an exponent folds twice, as (x^2 - 1)^2 does, so it may have several tops."""
        graph, folds = self.graph, dict[int, int]()
        for number in nodes:
            operation, moving = graph.nodes[number][0], self._moving(number)
            folds[number] = max((folds[each] for each in moving), default=0)
            if operation in _FOLDS:
                folds[number] += 1
            elif operation == "multiply" and len(moving) == 2:
                is_map = any(self._is_reciprocal(each) for each in moving)
                folds[number] = max(folds[number], min(folds[each] for each in moving) + 1 - is_map)
        exponents = [*exponents, *(n for n in nodes if graph.nodes[n][0] in ("exp", "exp2"))]
        return any(folds.get(number, 0) > 1 for number in exponents)

    def _is_truth(self, number: int) -> bool:
        is_comparison = self.graph.nodes[number][0] in ("less", "less_equal")
        return is_comparison or number in self._truths or self._literal(number) in (0, 1)

    def _is_none_of(self, operands: list[int]) -> bool:
        """Say whether an equality sets a count against 0, as numpy.all does."""
        return operands[0] in self._counts and self._literal(operands[1]) == 0

    def _logistic(self, number: int) -> int | None:
        """Return w, if a node is a / (b + exp(w))."""
        nodes = self.graph.nodes
        for operation in ("divide", "add", "exp"):
            moving = self._moving(number)
            if nodes[number][0] != operation or len(moving) != 1 or self._is_scaled(number):
                return None
            number = moving[0]
        return number

    def _classify(self, number: int) -> None:
        operation, _, *operands = self.graph.nodes[number]
        moving = self._moving(number)
        is_pole = self.is_pole(number)
        if operation in _CONFINING or is_pole or not self._confined.isdisjoint(moving):
            self._confined.add(number)
        truths = [self._is_truth(each) for each in operands]
        if (
            operation in ("less", "less_equal")
            or (operation == "equal" and self._is_none_of(operands))
            or (operation in ("select", "multiply") and all(truths))
            or (operation in ("prod", "amin", "amax") and truths[1])
        ):
            self._truths.add(number)
        tallies = operation in ("add", "sum") or (
            operation != "negative" and self._is_scaled(number)
        )
        if number in self._truths or (tallies and self._counts.issuperset(moving)):
            self._counts.add(number)
        is_affine = self._is_scaled(number) or (operation in _SUMS and len(moving) == 1)
        if (
            number in self._truths
            or operation in SIGMOIDS
            or self._logistic(number) is not None
            or (is_affine and moving[0] in self._switches)
        ):
            self._switches.add(number)
        is_product = operation in ("multiply", "prod") and not self._bumps.isdisjoint(moving)
        if operation == "exp" or is_pole or is_product:
            self._bumps.add(number)
        is_linear = operation in {*_SUMS, "sum"} or self._is_scaled(number)
        if (
            number in self._switches
            or number in self._bumps
            or operation in {*_EXTREMES, "select"}
            or (operation == "log" and operands[0] in self._confined)
            or (operation == "surrogate" and operands[1] in self._branched)
            or (is_linear and not self._branched.isdisjoint(moving))
        ):
            self._branched.add(number)

    def _value(self, number: int) -> str:
        self.values.add(number)
        return f"{{v{number}}}"

    def _leaf(self, view: View, number: int) -> str:
        name = {View.SIZE: "term_of", View.EXPONENT: "term_exp"}.get(view, "gate_of")
        return f"gi_{name}({self._value(number)})"

    def _view(self, view: View, number: int, offers: bool = True) -> str:
        """Return the C for a view of an operand, and ask for it."""
        operation = self.graph.nodes[number][0]
        view = View.GATE if view is View.EVERY and number in self._truths else view
        is_whole = {
            View.SIZE: operation in ("running", "recall")
            or not (number in self._confined or operation == "multiply"),
            View.EXPONENT: number not in self._branched,
            View.GATE: number not in self._switches and number not in self._counts,
            View.EVERY: False,
        }[view]
        if is_whole or not self.moves(number):
            return self._leaf(view, number)
        self._wanted[view, number] = self._wanted.get((view, number)) or (offers and self._offers)
        return f"{view.value}{number}"

    def _offer(self, term: str, condition: str = "true") -> str:
        """Let the search choose a term."""
        if not self._offers:
            return term
        self.backgrounds.add(condition)
        return f"gi_term_offer(probe, {term})"

    def _summand(self, view: View, number: int) -> str:
        """Return an operand of a sum. One that is a sum itself offers its own."""
        term, core = self._view(view, number), number
        while self._is_scaled(core):
            core = self._moving(core)[0]
        is_sum = self.graph.nodes[core][0] in ({*_SUMS, "sum"} if view is View.SIZE else _EXTREMES)
        is_plain = view is View.SIZE and number not in self._confined
        if is_sum and not is_plain and self._offers:
            self.backgrounds.add("true")
        return term if is_sum or is_plain or not self.moves(number) else self._offer(term)

    def _unless_nothing(self, view: View, other: int) -> str:
        """Return the condition that a branch has another beside it, to hide behind."""
        if self.graph.free[other] & ~ELEMENT:
            return "true"
        return f"{self._value(other)} != {'0' if view is View.SIZE else '-INFINITY'}"

    def _loop(self, view: View, number: int, start: str, fold: str, term: str) -> str:
        self.starts[view, number] = start
        return f"gi_{fold}({view.value}{number}, {term})"

    def _product(self, view: View, number: int) -> str:
        """Return a loop of factors, which offer terms only if each has coordinates of its own.

        Those of a likelihood share their variables, and one of them alone makes no mode.
        """
        graph, (index, factor) = self.graph, self.graph.nodes[number][2:]
        own = graph.reach([factor], lambda each: bool(graph.free[each] & graph.free[index]))
        offers = any(graph.nodes[each][0] in ("coordinate", "recall", "running") for each in own)
        term = self._view(view, factor, offers)
        return self._loop(view, number, "gi_term_exp(0)", "term_times", term)

    def _branches(self, view: View, gate: str, a: int, b: int) -> str:
        """Return a where the gate is open and b elsewhere."""
        terms = []
        for side, own, other in ((gate, a, b), (f"gi_gate_not({gate})", b, a)):
            # The size of a ramp is not that of the terms whose difference it is.
            is_ramp = self.graph.nodes[own][0] == "subtract" and len(self._moving(own)) == 1
            term = self._leaf(view, own) if is_ramp else self._view(view, own)
            term, beside = f"gi_term_if({side}, {term})", self._unless_nothing(view, other)
            if not self.graph.free[own] & ~ELEMENT:
                beside = f"({beside} && {self._unless_nothing(view, own)})"
            terms.append(self._offer(term, beside))
        return f"gi_term_either({terms[0]}, {terms[1]})"

    def _choice(self, view: View, number: int) -> str:
        """Return a select, a maximum or a minimum."""
        operation, _, *operands = self.graph.nodes[number]
        if operation == "select":
            condition, a, b = operands
            if condition in self._truths:
                return self._branches(view, self._view(View.GATE, condition), a, b)
            a_term, b_term = self._view(view, a), self._view(view, b)
            return f"({self._value(condition)} != 0 ? {a_term} : {b_term})"
        a, b = operands
        if view is View.EXPONENT and self.moves(a) and self.moves(b):
            terms = f"{self._summand(view, a)}, {self._summand(view, b)}"
            return f"gi_term_settle(gi_term_either({terms}), {self._value(number)})"
        low, high = map(self._value, (b, a) if operation == "maximum" else (a, b))
        return self._branches(view, f"gi_gate_less({low}, {high}, {low} <= {high})", a, b)

    def _both_sides(self, view: View, number: int, offers: bool) -> str:
        """Return a switch as a term for each of its sides."""
        gate, leaf = self._view(View.GATE, number), self._leaf(view, number)
        sides = [f"gi_term_beyond({side}, {leaf})" for side in (gate, f"gi_gate_not({gate})")]
        return f"gi_term_either({', '.join(map(self._offer, sides) if offers else sides)})"

    def _size(self, number: int) -> str:
        operation, _, *operands = self.graph.nodes[number]
        view = View.SIZE
        if number in self._truths:
            return f"gi_term_if({self._view(View.GATE, number)}, gi_term_exp(0))"
        if number in self._switches and not self._is_scaled(number):
            return self._both_sides(view, number, operation in _SUMS)
        if operation in ("select", "maximum", "minimum"):
            return self._choice(view, number)
        if operation in _SUMS:
            terms = ", ".join(self._summand(view, each) for each in operands)
            return f"gi_term_total(gi_term_either({terms}), {self._value(number)})"
        if operation in ("sum", "amax"):
            term = self._summand(view, operands[1])
            return self._loop(view, number, "gi_term_of(0)", "term_either", term)
        if operation == "prod":
            return self._product(view, number)
        if operation == "multiply":
            return f"gi_term_times({', '.join(self._view(view, each) for each in operands)})"
        if operation == "divide":
            divisor = f"gi_term_power({self._view(view, operands[1], offers=False)}, -1)"
            return f"gi_term_times({self._view(view, operands[0])}, {divisor})"
        if operation in _POWERS or (operation == "power" and not self.moves(operands[1])):
            power = _POWERS.get(operation) or self._value(operands[1])
            return f"gi_term_power({self._view(view, operands[0])}, {power})"
        if operation in ("exp", "exp2"):
            power = "1" if operation == "exp" else "GI_LN2"
            return f"gi_term_power({self._view(View.EXPONENT, operands[0])}, {power})"
        if operation == "power":
            return f"gi_term_power({self._leaf(view, operands[0])}, {self._value(operands[1])})"
        if operation in _TRANSPARENT:
            return f"gi_term_total({self._view(view, operands[-1])}, {self._value(number)})"
        if operation == "cosh":
            growth = f"gi_term_exp(fabs({self._value(operands[0])}))"
            return f"gi_term_total({growth}, {self._value(number)})"
        return self._leaf(view, number)

    def _exponent(self, number: int) -> str:
        operation, _, *operands = self.graph.nodes[number]
        view = View.EXPONENT
        if number in self._switches:
            return self._both_sides(view, number, True)
        if operation in ("select", "maximum", "minimum"):
            return self._choice(view, number)
        if number in self._bumps:
            return f"gi_term_bump({self._summand(View.SIZE, number)}, {self._value(number)})"
        if operation == "log":
            return self._view(View.SIZE, operands[0])
        if operation == "surrogate":
            return f"gi_term_settle({self._view(view, operands[1])}, {self._value(number)})"
        if operation in ("amax", "amin"):
            term = self._summand(view, operands[1])
            return self._loop(view, number, "gi_term_of(0)", "term_either", term)
        if operation == "sum":
            return self._product(view, number)
        if operation in _SUMS:
            a, b = operands
            # The largest exponent that logsumexp takes off is no term.
            is_shift = operation == "subtract" and self.graph.nodes[b][0] in ("maximum", "amax")
            second = self._leaf(view, b) if is_shift else self._view(view, b)
            second = second if operation == "add" else f"gi_term_scale({second}, -1)"
            return f"gi_term_times({self._view(view, a)}, {second})"
        (moving,) = self._moving(number)
        factor = next((self._value(each) for each in operands if each != moving), "-1")
        factor = f"1 / {factor}" if operation == "divide" else factor
        return f"gi_term_scale({self._view(view, moving)}, {factor})"

    def _tally(self, view: View, number: int) -> str:
        """Return whether any, or every one, of a count's truths holds."""
        start, fold = ("0", "gate_or") if view is View.GATE else ("1", "gate_and")
        gates = [self._view(view, each) for each in self._moving(number)]
        if self.graph.nodes[number][0] == "sum":
            return self._loop(view, number, f"gi_gate_of({start})", fold, gates[0])
        return gates[0] if len(gates) == 1 else f"gi_{fold}({', '.join(gates)})"

    def _comparison(self, number: int) -> str:
        operation, _, a, b = self.graph.nodes[number]
        holds, moving = f"{self._value(number)} != 0", self._moving(number)
        if len(moving) > 1 or moving[0] not in self._counts:
            return f"gi_gate_less({self._value(a)}, {self._value(b)}, {holds})"
        some = self._view(View.GATE, moving[0])
        if operation == "equal":
            return f"gi_gate_not({some})"
        if operation == "less" and self._literal(a) == 0:
            return some
        every = self._view(View.EVERY, moving[0])
        if moving[0] == b:
            return f"gi_gate_enough({some}, {every}, {holds})"
        return f"gi_gate_not(gi_gate_enough({some}, {every}, !({holds})))"

    def _gate(self, number: int) -> str:
        operation, _, *operands = self.graph.nodes[number]
        view = View.GATE
        if operation in ("less", "less_equal", "equal"):
            return self._comparison(number)
        if number in self._counts and number not in self._truths:
            return self._tally(view, number)
        if operation in LOOPS:
            start, fold = ("0", "gate_or") if operation == "amax" else ("1", "gate_and")
            term = self._view(view, operands[1])
            return self._loop(view, number, f"gi_gate_of({start})", fold, term)
        if number in self._truths:
            name = "select" if operation == "select" else "and"
            return f"gi_gate_{name}({', '.join(self._view(view, each) for each in operands)})"
        argument = operands[0] if operation in SIGMOIDS else self._logistic(number)
        if argument is None:
            return self._view(view, self._moving(number)[0])
        value = self._value(argument)
        return f"gi_gate_less(0, {value}, 0 < {value})"

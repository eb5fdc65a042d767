"""An integrand on the cube as a sum of terms, for the guard's search: see csrc/qmc/term.h.

A second mode or a rare step hides in the integrand's value, but not in its own term. So the sums,
choices and products above each such term are rewritten to give that term's logarithm alone.
"""

import enum

from gpuint._ir.graph import ELEMENT, Graph
from gpuint._ir.operations import CHOICES, LIBRARY, LOOPS, STEPS, Op
from gpuint._ir.records import Family, Trait
from gpuint._passes.dependence import is_linear

EXTREMES = {Op.MAXIMUM, Op.MINIMUM, Op.AMAX, Op.AMIN}
_CONFINING = {op for op in LIBRARY if Trait.SPREAD not in op.traits}
_CONFINING |= {*STEPS, *CHOICES, *EXTREMES, Op.PROD, Op.TABLE, Op.GRID}
_LOOKUPS = {Op.TABLE, *(op for op in Op if op.family is Family.ROUNDING)}
_SUMS = {Op.ADD, Op.SUBTRACT}
_POWERS = {Op.NEGATIVE: "1", Op.ABSOLUTE: "1", Op.SQUARE: "2", Op.SQRT: "0.5"}


class View(enum.Enum):
    """What is computed of a node, with the letter of its C variable."""

    EXPONENT = "e"  # a gi_term: its value, which is a logarithm
    SIZE = "t"  # a gi_term: the logarithm of its size
    GATE = "g"  # a gi_gate: how far it is from switching; for a count, whether any holds
    EVERY = "a"  # a gi_gate: whether all that a count counts hold


Formulas = dict[tuple[View, int], str]


class Terms:
    """The formulas of the views that some roots need. `v7` in one is the value of node 7."""

    def __init__(self, graph: Graph, roots: list[int], is_log: bool) -> None:
        self.graph, self._point = graph, graph.free[graph.add(Op.POINT)]
        self.formulas: Formulas = {}
        self.starts: Formulas = {}  # of loops, whose formulas take in a term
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
        self.has_poles = any(self.is_pole(n) or Trait.POLE in graph[n].op.traits for n in nodes)
        self.has_wells = self._has_wells(nodes, roots if is_log else [])
        self.lookups = set(graph.among(nodes, *_LOOKUPS))
        view = View.EXPONENT if is_log else View.SIZE
        self.roots = [self._view(view, root) for root in roots]
        # In this order, since each view of a node may ask for the next.
        writers = {View.EXPONENT: self._exponent, View.SIZE: self._size, View.GATE: self._gate}
        writers[View.EVERY] = lambda number: self._tally(View.EVERY, number)
        for number in reversed(nodes):
            for view, write in writers.items():
                if (view, number) in self._wanted:
                    self._offers = self._wanted[view, number]
                    self.formulas[view, number] = write(number)

    def moves(self, number: int) -> bool:
        """Say whether a node depends on the point."""
        return bool(self.graph.free[number] & self._point)

    def is_complement(self, number: int) -> bool:
        """Say whether a node is 1 - u, as in the map of an infinite range."""
        node = self.graph[number]
        is_from_one = node.op is Op.SUBTRACT and self.graph[node.operands[0]].literal == 1
        return is_from_one and self.graph[node.operands[1]].op is Op.COORDINATE

    def _moving(self, number: int) -> list[int]:
        return self.graph.moving(number, self._point)

    def _is_scaled(self, number: int) -> bool:
        """Say whether a node is a constant times its one moving operand."""
        is_scaling = self.graph[number].op not in _SUMS and self.moves(number)
        return is_scaling and is_linear(self.graph, number, self._point)

    def _is_reciprocal(self, number: int) -> bool:
        """Say whether a node is 1 / u or 1 / (1 - u), as in the map of an infinite range."""
        op, operands = self.graph[number].op, self.graph[number].operands
        if op is not Op.DIVIDE or self.graph[operands[0]].literal != 1:
            return False
        return self.graph[operands[1]].op is Op.COORDINATE or self.is_complement(operands[1])

    def is_pole(self, number: int) -> bool:
        """Say whether a node's divisor moves, other than in the map of an infinite range."""
        op, operands = self.graph[number].op, self.graph[number].operands
        return op is Op.DIVIDE and self.moves(operands[1]) and not self._is_reciprocal(number)

    def _has_wells(self, nodes: list[int], exponents: list[int]) -> bool:
        """Say whether an exponent folds twice, as (x^2 - 1)^2 does, so it may have several tops."""
        graph, folds = self.graph, dict[int, int]()
        for number in nodes:
            op, moving = graph[number].op, self._moving(number)
            folds[number] = max((folds[each] for each in moving), default=0)
            if Trait.FOLDS in op.traits:
                folds[number] += 1
            elif op is Op.MULTIPLY and len(moving) == 2:
                is_map = any(self._is_reciprocal(each) for each in moving)
                folds[number] = max(folds[number], min(folds[each] for each in moving) + 1 - is_map)
        exponents = [*exponents, *graph.among(nodes, Op.EXP, Op.EXP2)]
        return any(folds.get(number, 0) > 1 for number in exponents)

    def _is_truth(self, number: int) -> bool:
        is_comparison = self.graph[number].op in (Op.LESS, Op.LESS_EQUAL)
        return is_comparison or number in self._truths or self.graph[number].literal in (0, 1)

    def _is_none_of(self, operands: tuple[int, ...]) -> bool:
        """Say whether an equality sets a count against 0, as numpy.all does."""
        return operands[0] in self._counts and self.graph[operands[1]].literal == 0

    def _logistic(self, number: int) -> int | None:
        """Return w, if a node is a / (b + exp(w))."""
        for op in (Op.DIVIDE, Op.ADD, Op.EXP):
            moving = self._moving(number)
            if self.graph[number].op is not op or len(moving) != 1 or self._is_scaled(number):
                return None
            number = moving[0]
        return number

    def _classify(self, number: int) -> None:
        op, operands = self.graph[number].op, self.graph[number].operands
        moving = self._moving(number)
        is_pole = self.is_pole(number)
        if op in _CONFINING or is_pole or not self._confined.isdisjoint(moving):
            self._confined.add(number)
        truths = [self._is_truth(each) for each in operands]
        if (
            op in (Op.LESS, Op.LESS_EQUAL)
            or (op is Op.EQUAL and self._is_none_of(operands))
            or (op in (Op.SELECT, Op.MULTIPLY) and all(truths))
            or (op in (Op.PROD, Op.AMIN, Op.AMAX) and truths[1])
        ):
            self._truths.add(number)
        tallies = op in (Op.ADD, Op.SUM) or (op is not Op.NEGATIVE and self._is_scaled(number))
        if number in self._truths or (tallies and self._counts.issuperset(moving)):
            self._counts.add(number)
        is_affine = self._is_scaled(number) or (op in _SUMS and len(moving) == 1)
        if (
            number in self._truths
            or op.family is Family.SIGMOID
            or self._logistic(number) is not None
            or (is_affine and moving[0] in self._switches)
        ):
            self._switches.add(number)
        is_product = op in (Op.MULTIPLY, Op.PROD) and not self._bumps.isdisjoint(moving)
        if op is Op.EXP or is_pole or is_product:
            self._bumps.add(number)
        is_sum = op in {*_SUMS, Op.SUM} or self._is_scaled(number)
        if (
            number in self._switches
            or number in self._bumps
            or op in {*EXTREMES, Op.SELECT}
            or (op is Op.LOG and operands[0] in self._confined)
            or (op is Op.SURROGATE and operands[1] in self._branched)
            or (is_sum and not self._branched.isdisjoint(moving))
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
        op = self.graph[number].op
        view = View.GATE if view is View.EVERY and number in self._truths else view
        is_whole = {
            View.SIZE: op in (Op.RUNNING, Op.LOAD_ITEM)
            or not (number in self._confined or op is Op.MULTIPLY),
            View.EXPONENT: number not in self._branched,
            View.GATE: number not in self._switches and number not in self._counts,
        }.get(view)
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
        is_sum = self.graph[core].op in ({*_SUMS, Op.SUM} if view is View.SIZE else EXTREMES)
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
        graph, (index, factor) = self.graph, self.graph[number].operands
        own = graph.varying([factor], graph.free[index])
        offers = bool(graph.among(own, Op.COORDINATE, Op.LOAD_ITEM, Op.RUNNING))
        term = self._view(view, factor, offers)
        return self._loop(view, number, "gi_term_exp(0)", "term_times", term)

    def _branches(self, view: View, gate: str, a: int, b: int) -> str:
        """Return a where the gate is open and b elsewhere."""
        terms = []
        for side, own, other in ((gate, a, b), (f"gi_gate_not({gate})", b, a)):
            # The size of a ramp is not that of the terms whose difference it is.
            is_ramp = self.graph[own].op is Op.SUBTRACT and len(self._moving(own)) == 1
            term = self._leaf(view, own) if is_ramp else self._view(view, own)
            term, beside = f"gi_term_if({side}, {term})", self._unless_nothing(view, other)
            if not self.graph.free[own] & ~ELEMENT:
                beside = f"({beside} && {self._unless_nothing(view, own)})"
            terms.append(self._offer(term, beside))
        return f"gi_term_either({terms[0]}, {terms[1]})"

    def _choice(self, view: View, number: int) -> str:
        """Return a select, a maximum or a minimum."""
        op, operands = self.graph[number].op, self.graph[number].operands
        if op is Op.SELECT:
            condition, a, b = operands
            if condition in self._truths:
                return self._branches(view, self._view(View.GATE, condition), a, b)
            a_term, b_term = self._view(view, a), self._view(view, b)
            return f"({self._value(condition)} != 0 ? {a_term} : {b_term})"
        a, b = operands
        if view is View.EXPONENT and self.moves(a) and self.moves(b):
            terms = f"{self._summand(view, a)}, {self._summand(view, b)}"
            return f"gi_term_settle(gi_term_either({terms}), {self._value(number)})"
        low, high = map(self._value, (b, a) if op is Op.MAXIMUM else (a, b))
        return self._branches(view, f"gi_gate_less({low}, {high}, {low} <= {high})", a, b)

    def _both_sides(self, view: View, number: int, offers: bool) -> str:
        """Return a switch as a term for each of its sides."""
        gate, leaf = self._view(View.GATE, number), self._leaf(view, number)
        sides = [f"gi_term_beyond({side}, {leaf})" for side in (gate, f"gi_gate_not({gate})")]
        return f"gi_term_either({', '.join(map(self._offer, sides) if offers else sides)})"

    def _size(self, number: int) -> str:
        op, operands = self.graph[number].op, self.graph[number].operands
        view = View.SIZE
        if number in self._truths:
            return f"gi_term_if({self._view(View.GATE, number)}, gi_term_exp(0))"
        if number in self._switches and not self._is_scaled(number):
            return self._both_sides(view, number, op in _SUMS)
        if op in (Op.SELECT, Op.MAXIMUM, Op.MINIMUM):
            return self._choice(view, number)
        if op in _SUMS:
            terms = ", ".join(self._summand(view, each) for each in operands)
            return f"gi_term_total(gi_term_either({terms}), {self._value(number)})"
        if op in (Op.SUM, Op.AMAX):
            term = self._summand(view, operands[1])
            return self._loop(view, number, "gi_term_of(0)", "term_either", term)
        if op is Op.PROD:
            return self._product(view, number)
        if op is Op.MULTIPLY:
            return f"gi_term_times({', '.join(self._view(view, each) for each in operands)})"
        if op is Op.DIVIDE:
            divisor = f"gi_term_power({self._view(view, operands[1], offers=False)}, -1)"
            return f"gi_term_times({self._view(view, operands[0])}, {divisor})"
        if op in _POWERS or (op is Op.POWER and not self.moves(operands[1])):
            power = _POWERS.get(op) or self._value(operands[1])
            return f"gi_term_power({self._view(view, operands[0])}, {power})"
        if op in (Op.EXP, Op.EXP2):
            power = "1" if op is Op.EXP else "GI_LN2"
            return f"gi_term_power({self._view(View.EXPONENT, operands[0])}, {power})"
        if op is Op.POWER:
            return f"gi_term_power({self._leaf(view, operands[0])}, {self._value(operands[1])})"
        if Trait.KEEPS_MODES in op.traits:
            return f"gi_term_total({self._view(view, operands[-1])}, {self._value(number)})"
        if op is Op.COSH:
            growth = f"gi_term_exp(fabs({self._value(operands[0])}))"
            return f"gi_term_total({growth}, {self._value(number)})"
        return self._leaf(view, number)

    def _exponent(self, number: int) -> str:
        op, operands = self.graph[number].op, self.graph[number].operands
        view = View.EXPONENT
        if number in self._switches:
            return self._both_sides(view, number, True)
        if op in (Op.SELECT, Op.MAXIMUM, Op.MINIMUM):
            return self._choice(view, number)
        if number in self._bumps:
            return f"gi_term_bump({self._summand(View.SIZE, number)}, {self._value(number)})"
        if op is Op.LOG:
            return self._view(View.SIZE, operands[0])
        if op is Op.SURROGATE:
            return f"gi_term_settle({self._view(view, operands[1])}, {self._value(number)})"
        if op in (Op.AMAX, Op.AMIN):
            term = self._summand(view, operands[1])
            return self._loop(view, number, "gi_term_of(0)", "term_either", term)
        if op is Op.SUM:
            return self._product(view, number)
        if op in _SUMS:
            a, b = operands
            # The largest exponent that logsumexp takes off is no term.
            is_shift = op is Op.SUBTRACT and self.graph[b].op in (Op.MAXIMUM, Op.AMAX)
            second = self._leaf(view, b) if is_shift else self._view(view, b)
            second = second if op is Op.ADD else f"gi_term_scale({second}, -1)"
            return f"gi_term_times({self._view(view, a)}, {second})"
        (moving,) = self._moving(number)
        factor = next((self._value(each) for each in operands if each != moving), "-1")
        factor = f"1 / {factor}" if op is Op.DIVIDE else factor
        return f"gi_term_scale({self._view(view, moving)}, {factor})"

    def _tally(self, view: View, number: int) -> str:
        """Return whether any, or every one, of a count's truths holds."""
        start, fold = ("0", "gate_or") if view is View.GATE else ("1", "gate_and")
        gates = [self._view(view, each) for each in self._moving(number)]
        if self.graph[number].op is Op.SUM:
            return self._loop(view, number, f"gi_gate_of({start})", fold, gates[0])
        return gates[0] if len(gates) == 1 else f"gi_{fold}({', '.join(gates)})"

    def _comparison(self, number: int) -> str:
        op, (a, b) = self.graph[number].op, self.graph[number].operands
        holds, moving = f"{self._value(number)} != 0", self._moving(number)
        if len(moving) > 1 or moving[0] not in self._counts:
            return f"gi_gate_less({self._value(a)}, {self._value(b)}, {holds})"
        some = self._view(View.GATE, moving[0])
        if op is Op.EQUAL:
            return f"gi_gate_not({some})"
        if op is Op.LESS and self.graph[a].literal == 0:
            return some
        every = self._view(View.EVERY, moving[0])
        if moving[0] == b:
            return f"gi_gate_enough({some}, {every}, {holds})"
        return f"gi_gate_not(gi_gate_enough({some}, {every}, !({holds})))"

    def _gate(self, number: int) -> str:
        op, operands = self.graph[number].op, self.graph[number].operands
        view = View.GATE
        if op.family is Family.COMPARISON:
            return self._comparison(number)
        if number in self._counts and number not in self._truths:
            return self._tally(view, number)
        if op in LOOPS:
            start, fold = ("0", "gate_or") if op is Op.AMAX else ("1", "gate_and")
            term = self._view(view, operands[1])
            return self._loop(view, number, f"gi_gate_of({start})", fold, term)
        if number in self._truths:
            name = "select" if op is Op.SELECT else "and"
            return f"gi_gate_{name}({', '.join(self._view(view, each) for each in operands)})"
        argument = operands[0] if op.family is Family.SIGMOID else self._logistic(number)
        if argument is None:
            return self._view(view, self._moving(number)[0])
        value = self._value(argument)
        return f"gi_gate_less(0, {value}, 0 < {value})"

"""Derivatives of the solutions of ODEs, by the variational equations.

The state y gains a block s for each direction: its tangent at a fixed time, with s' = f_y s + f_p.
Where y leaps to h(t, y) at a time that moves with the speed c, s leaps to

    h_y s + h_p + (h_y f + h_t - f(t, h)) c,

and a switch of f is such a leap that leaves y as it is. A result at a time that moves adds y' c.
In a stiff system f(t, y) would magnify the error of y, so then y' is a block as well.

The larger system is an ODE node like any other, so the rule applies to it again.
"""

import functools
import math
from collections.abc import Sequence

from gpuint._ir import blame
from gpuint._ir.expressions import Expr, total
from gpuint._ir.graph import Graph
from gpuint._ir.nodes import MOST_EQUATIONS, Ode, Settings, Solved, Source, System
from gpuint._ir.operations import Op
from gpuint._ir.recipe import ARRAYS
from gpuint._passes import crossings, leibniz, systems, vectors
from gpuint._passes.flows import Column, Flow, shifted
from gpuint._passes.forward import Dual, Forward, Reader, Rules, Tangents
from gpuint._passes.switches import over_loops


def _with_clock(graph: Graph, system: System, ode: Ode) -> tuple[System, Ode]:
    """Add an equation that holds the time of the last leap, if a leap may set off an event."""
    has = Ode(*(graph[each].op is Op.VECTOR for each in ode))
    if system.values or system.events <= (0 if has.amounts else 1 if has.jump else math.inf):
        return system, ode
    time, zero = Expr(graph, ode.time), graph.literal(0)
    elapsed = time - Op.STATE(time, system.equations)
    rows = {"initial": zero, "rhs": zero, "jump": ode.time, "amounts": elapsed.node}
    longer = {
        name: graph.add(Op.VECTOR, *graph[getattr(ode, name)].operands, row)
        for name, row in rows.items()
        if getattr(has, name)
    }
    return system._replace(equations=system.equations + 1, has_clock=True), ode._replace(**longer)


def _across(gap: Expr, drift: Expr, speed: Expr) -> Expr:
    """Return a jump of f times its speed. If f is continuous, the speed need not exist."""
    gap -= Op.FROZEN(Op.SELECT(abs(gap) <= drift, gap, 0))
    return Op.SELECT((gap == 0) & Op.ISNAN(gap * speed), 0, gap * speed)


class _Variation:
    """A system with its tangents, which gives the nodes that read it."""

    def __init__(self, scope: Forward, solver: int) -> None:
        graph, self.outer = scope.graph, scope
        self.graph, node = graph, graph[solver]
        self.system, self.ode = _with_clock(graph, node.get(System), Ode(*node.operands))
        self.has = Ode(*(graph[each].op is Op.VECTOR for each in self.ode))
        self.flow = Flow(graph, self.ode.time, scope.rules)
        self.settings = Settings(*graph[self.ode.settings].items)
        self.jumps = crossings.jumps_of(graph, vectors.leaves(graph, self.ode.rhs), self.flow.mask)
        self._lay_out()
        self.scope = scope.within(self.ode.time, self._seed)
        self.rhs = self._values(self.ode.rhs)
        count = self.system.equations
        self.velocity = self.flow.state(count) if self.has_velocity else self.flow.column(self.rhs)
        self.event_speeds = self._event_speeds() if self.has.event else scope.zero
        self.solver = self._solver()

    def _lay_out(self) -> None:
        """Give a block to y' if a result's time moves, and to each direction that moves y."""
        graph, ode, count = self.graph, self.ode, self.system.equations
        direct = self.outer.within(ode.time)

        def directions(roots: Sequence[int], jumping: Sequence[int] = ()) -> set[int]:
            found = crossings.jumps_of(graph, jumping, self.flow.mask)
            duals = map(direct, [*roots, *jumping, *(edge.level for edge in found)])
            return {d for dual in duals for d, tangent in enumerate(dual.tangents) if tangent}

        leaves = functools.partial(vectors.leaves, graph)
        leaps = ode.initial, ode.jump, ode.amounts, ode.impulse_time, ode.saltation
        moving = directions([self.settings.start, *(n for each in leaps for n in leaves(each))])
        moving |= directions([], leaves(ode.rhs))
        of_events = directions([], leaves(ode.event))
        moving |= of_events if self.has.jump else set()
        ends = leaves(ode.when) or [self.settings.end]
        self.has_velocity = bool(directions(ends) or (self.has.event and moving | of_events))
        first = 1 + self.has_velocity
        self.offsets = {d: count * k for k, d in enumerate(sorted(moving), first)}
        self.equations = count * (first + len(moving))
        if self.equations > MOST_EQUATIONS:
            raise blame.refuse(
                f"differentiates ode.solve of {count} equations in {len(moving)} directions, which "
                f"makes {self.equations}, but the limit is {MOST_EQUATIONS}. Take fewer at a time"
            )

    def _seed(self, scope: Forward, number: int) -> Dual | None:
        if not self.flow.is_state(number):
            return None
        node = self.graph[number]
        position, tangents = scope(node.operands[1]).value, list(scope.zero)
        for d, offset in self.offsets.items():
            tangents[d] = self.flow.state(offset)(position)
        return Dual(self.flow.state(0, bool(node.attribute))(position), tuple(tangents))

    def _values(self, vector: int) -> int:
        if self.graph[vector].op is not Op.VECTOR:
            return self.scope(vector).value.node
        leaves = self.scope.values(vectors.leaves(self.graph, vector))
        return vectors.like(self.graph, vector, leaves)

    def _tangents(self, vector: int, d: int) -> int:
        found = (self.scope(leaf).tangents[d] for leaf in vectors.leaves(self.graph, vector))
        return self._like(vector, [*found])

    def _like(self, vector: int, leaves: Sequence[Expr | None]) -> int:
        zero = self.graph.literal(0)
        return vectors.like(self.graph, vector, (x.node if x else zero for x in leaves))

    def _vector(self, column: Column) -> int:
        is_long = bool(self.graph.among(self.graph[self.rhs].items, Op.FILL))
        return vectors.tabulated(self.flow.time, self.system.equations, column, is_long)

    def _joined(self, blocks: Sequence[int]) -> int:
        items = (item for block in blocks for item in self.graph[block].items)
        return self.graph.add(Op.VECTOR, self.ode.time, *items)

    def _f_at(self, time: Expr, state: Column) -> Column:
        return self.flow.column(self.rhs, self.flow.at(self.flow.leaves(self.rhs), time, state))

    def _leap(self, vector: int, velocity: Column, gap: Column, speeds: Tangents) -> int:
        """Return a vector with the new y', and with its tangents plus the speeds times a gap."""

        def block(d: int) -> int:
            own, speed = self._tangents(vector, d), speeds[d]
            if not speed:
                return own
            return self._vector(lambda i: self.flow.column(own)(i) + gap(i) * speed)

        first = [self._values(vector), *([self._vector(velocity)] if self.has_velocity else [])]
        return self._joined([*first, *map(block, self.offsets)])

    def _rates(self, vector: int, has_later: bool = False) -> Column:
        found = self.flow.rates(self.flow.leaves(vector), self.velocity, has_later)
        return self.flow.column(vector, found)

    def _initial(self) -> int:
        start, speeds = self.scope(self.settings.start)
        is_needed = self.has_velocity or any(speeds)
        y0 = self.flow.column(self._values(self.ode.initial))
        f = self._f_at(start, y0) if is_needed else y0
        return self._leap(self.ode.initial, f, lambda i: -f(i), speeds)

    def _rhs(self) -> int:
        blocks = [self.rhs]
        if self.has_velocity:  # whose rate may be infinite at a point, as where f is a root of t
            rates = self.flow.rates(self.flow.leaves(self.rhs), self.velocity)
            finite = [x and Op.SELECT(Op.ISNAN(x * 0), 0, x) for x in rates]
            blocks.append(self._like(self.rhs, finite))
        return self._joined([*blocks, *(self._tangents(self.ode.rhs, d) for d in self.offsets)])

    def _jump(self) -> int:
        new = self._values(self.ode.jump)
        after, rates = self._f_at(self.flow.time, self.flow.column(new)), self._rates(new)
        return self._leap(self.ode.jump, after, lambda i: rates(i) - after(i), self.event_speeds)

    def _amounts(self) -> int:
        flow, added = self.flow, self._values(self.ode.amounts)
        after = self._f_at(flow.time, lambda i: flow.state()(i) + flow.column(added)(i))
        rates, before = self._rates(added), self.velocity
        speeds = self.scope(self.graph[self.ode.impulse_time].items[0]).tangents
        return self._leap(
            self.ode.amounts,
            lambda i: after(i) - before(i),
            lambda i: rates(i) + (before(i) - after(i)),
            speeds,
        )

    def _with_crossings(self, ode: Ode) -> Ode:
        """Add what tells that a switch is passed, and what that adds to the later point."""
        flow, graph, count = self.flow, self.graph, self.system.equations
        watched = [x for x in self.jumps if self.has_velocity or any(self.scope(x.level).tangents)]
        if not watched and not self.has.saltation:
            return ode
        switches = crossings.Switches(flow, self.scope, self.jumps, self.rhs)
        counts = [switches.count(watched), *flow.leaves(self._values(self.ode.changes))]
        given = self.ode.saltation if self.has.saltation else self._vector(lambda i: i.constant(0))
        added, later = self._values(given), flow.state(is_later=True)
        new = (lambda i: later(i) + flow.column(added)(i)) if self.has.saltation else later
        before, after = flow.column(self.rhs), self._f_at(flow.cursor, new)
        rates, drift, (speeds, sliding) = (
            self._rates(added, True),
            switches.drift(),
            switches.speeds(),
        )

        def block(own: Column, speed: Expr | None) -> int:
            if not speed:
                return self._vector(own)
            return self._vector(
                lambda i: own(i) + _across(rates(i) + (before(i) - after(i)), drift(i), speed)
            )

        blocks = [added]
        if self.has_velocity:
            blocks.append(block(lambda i: after(i) - flow.state(count, True)(i), sliding))
        blocks += (block(flow.column(self._tangents(given, d)), speeds[d]) for d in self.offsets)
        changes = graph.add(Op.VECTOR, ode.time, sum(counts[1:], counts[0]).node)
        return ode._replace(changes=changes, saltation=self._joined(blocks))

    def _size(self, position: Expr) -> Expr:
        """Return what a value of y is judged by: its atol, or if there is none itself."""
        graph, system, atol = self.graph, self.system, self.scope(self.settings.atol).value
        if system.is_relative:
            return abs(self.flow.state()(position))
        if not system.has_atols:
            return atol
        index = Op.FLOOR(
            Op.MINIMUM(position, system.equations - 1 - system.has_clock) / system.parts
        )
        place = atol.node, index.node, graph.literal(8)
        return Expr(graph, graph.add(Op.LOAD, *place, attribute=Source(ARRAYS, 0)))

    def _scales(self) -> int:
        """Return the sizes of y, and the same in the units of each other block."""
        sizes = self._values(self.ode.scales) if self.has.scales else self._vector(self._size)
        span = abs(self.scope(self.settings.end).value - self.scope(self.settings.start).value)
        duration = Op.FROZEN(Op.SELECT((span > 0) & Op.LESS(span, math.inf), span, 1))
        units = [duration] * self.has_velocity + [self.outer.scales[d] for d in self.offsets]
        blocks = (self._in_units(sizes, unit, k) for k, unit in enumerate(units, 1))
        return self._joined([sizes, *blocks])

    def _in_units(self, sizes: int, unit: Expr, block: int) -> int:
        """Return the sizes of a block. With no atol, the cursor picks one of two kinds.

        A parameter may be small by its units, or by chance, as where it passes through 0. So that
        alone must not loosen the tolerance of its block.
        """
        flow, safe = self.flow, 1 / Op.MAXIMUM(unit, 1)
        largest = self._largest_ratio(sizes, block)
        if self.system.is_relative:
            factor = Op.SELECT(flow.cursor, Op.MINIMUM(largest, safe), 1 / unit)
        else:
            factor = Op.MINIMUM(Op.MAXIMUM(largest, safe), 1 / unit)
        return self._like(sizes, [size * Op.FROZEN(factor) for size in flow.leaves(sizes)])

    def _largest_ratio(self, sizes: int, block: int) -> Expr:
        """Return that of a block's values to y's, which count as at least atol / rtol."""
        graph, flow, rtol = self.graph, self.flow, self.scope(self.settings.rtol).value

        def ratio(position: Expr) -> Expr:
            size = flow.column(sizes)(position)
            if not self.system.is_relative:
                size = size / rtol + abs(flow.state()(position))
            own = flow.state(block * self.system.equations)(position)
            return Op.SELECT(size > 0, abs(own) / size, 0)

        ratios = self._vector(ratio)
        terms = (
            over_loops(graph, Op.AMAX, x.node, graph.free[ratios]) for x in flow.leaves(ratios)
        )
        return functools.reduce(Op.MAXIMUM, (Expr(graph, n) for n in terms))

    def _solver(self) -> int:
        graph, system, has = self.graph, self.system, self.has
        given = self.ode._replace(jacobian=graph.literal(0), dfdt=graph.literal(0))
        ode = Ode(*map(self._values, given))
        if self.equations == system.equations and not system.has_clock:
            return systems.node(graph, system, ode, self.outer.rules)
        ode = self._with_crossings(ode)._replace(
            initial=self._initial(),
            rhs=self._rhs(),
            jump=self._jump() if has.jump else ode.jump,
            amounts=self._amounts() if has.amounts else ode.amounts,
            scales=ode.scales if system.method == "rk4" else self._scales(),
        )
        values = system.values or system.equations
        system = system._replace(equations=self.equations, values=values, parts=1, has_atols=False)
        return systems.node(graph, system, ode, self.outer.rules)

    def _event_speeds(self) -> Tangents:
        """Return those of a zero of the event at the cursor."""
        system, start = self.system, self.scope(self.settings.start).value
        clock = (system.values or system.equations) - 1 if system.has_clock else None
        return crossings.event_speeds(
            self.flow, self.scope, self.ode.event, self.velocity, start, clock
        )

    def _read(self, kind: Solved, row: Expr, column: Expr) -> Expr:
        number = self.graph.add(Op.SOLVED, self.solver, row.node, column.node, attribute=kind)
        return Expr(self.graph, number)

    def _at(self, speeds: Tangents, time: Expr, state: Column, cursor: Expr) -> Tangents:
        found = iter(self.flow.at([x for x in speeds if x], time, state, cursor))
        return tuple(x and next(found) for x in speeds)

    def _speeds_of_zero(self, zero: Expr) -> Tangents:
        time = self._read(Solved.EVENT_TIMES, zero.constant(0), zero)
        event = Op.FLOOR(zero / Expr(self.graph, self.ode.capacity))
        state = functools.partial(self._read, Solved.EVENT_STATES, column=zero)
        return self._at(self.event_speeds, time, state, event)

    def _speeds_of_end(self) -> Tangents:
        """Return those of t1, or of the zero at which the path has stopped."""
        graph, count, speeds = (
            self.graph,
            self.system.events,
            self.outer(self.settings.end).tangents,
        )
        zero, capacity = self.flow.time.constant(0), Expr(graph, self.ode.capacity)
        last, reached = zero.constant(-1), self._read(Solved.REACHED, zero, zero)
        terminals = graph[self.ode.rules].items[count : 2 * count]
        stopping = [(k, Expr(graph, n)) for k, n in enumerate(terminals) if graph[n].literal != 0]
        if not stopping:
            return speeds
        for k, terminal in stopping[::-1]:
            own = k * capacity + Op.MINIMUM(terminal, capacity) - 1
            is_last = (terminal <= capacity) & (
                self._read(Solved.EVENT_TIMES, zero, own) == reached
            )
            last = Op.SELECT(is_last, own, last)
        pairs = zip(self._speeds_of_zero(Op.MAXIMUM(last, 0)), speeds, strict=True)
        return tuple((a or b) and Op.SELECT(last > -1, a or 0, b or 0) for a, b in pairs)

    def __call__(self, number: int) -> Dual:
        node = self.graph[number]
        kind, (row, column) = node.get(Solved), (self.outer(n).value for n in node.operands[1:])
        value = self._read(kind, row, column)
        if kind in (Solved.STEPS, Solved.STATUS):
            return Dual(value, self.outer.zero)
        if kind in (Solved.EVENT_TIMES, Solved.EVENT_STATES):
            speeds = self._speeds_of_zero(column)
        elif kind is Solved.STATES and self.has.when:
            speeds = self.scope(self.graph[self.ode.when].items[0]).tangents
            speeds = self._at(speeds, self.flow.time, self.velocity, column)
        else:
            speeds = self._speeds_of_end()
        if kind in (Solved.REACHED, Solved.EVENT_TIMES):
            return Dual(value, speeds)

        def tangent(d: int, speed: Expr | None) -> Expr | None:
            offset, count = self.offsets.get(d), self.system.equations
            fixed = self._read(kind, shifted(row, offset), column) if offset else None
            return total([fixed, speed and self._read(kind, shifted(row, count), column) * speed])

        return Dual(value, tuple(tangent(d, speed) for d, speed in enumerate(speeds)))


def _of_system(scope: Forward, solver: int) -> Reader:
    return _Variation(scope, solver)


RULES: Rules = {**leibniz.RULES, Op.ODE: _of_system}

"""The guard's side of a system of ODEs: f and the event over one step, by csrc/ode/bounds.h."""

from collections.abc import Sequence

from gpuint._codegen.enclosure import BoundWriter
from gpuint._ir.operations import Op
from gpuint._passes.step_bounds import ends


class StepBoundWriter(BoundWriter):
    """Writes bounds over a step. Its C needs `y`, the lane `l`, and the times `a` and `b`."""

    def start_step(self, time: int) -> list[str]:
        """Declare the step's times: as a bound, and as the variables of its samples."""
        first, last = ends(self.graph)
        return [
            f"GI_MAYBE_UNUSED const double v{first} = a, v{last} = b;",
            *self.variable(time, "gi_bound_of_times(a, b)"),
        ]

    def inputs(self, number: int) -> Sequence[int]:
        """Return the nodes from whose bounds a node's bound is made."""
        return [] if self.graph[number].op is Op.STATE else super().inputs(number)

    def _enclose(self, number: int) -> str:
        op, operands = self.graph[number].op, self.graph[number].operands
        if op is Op.STATE and not self.varies(operands[1]):
            place = f"y + {self.integer(operands[1])} * GI_PITCH + l"
            return f"gi_bound_of_cubic({place}, (int64_t)GI_EQUATIONS * GI_PITCH)"
        if op in (Op.STATE, Op.OPAQUE):
            self._unknown.add(number)
            return f"gi_bound_unknown({f'b{operands[1]}.doubt' if op is Op.STATE else 0})"
        if op is Op.TIGHTENED:  # samples show what bounds do not know
            return self._call(op, [*map(self.bound, operands)])
        bound = super()._enclose(number)
        if op is Op.POWER and self.varies(operands[0]):
            return f"gi_bound_beside_pole({bound}, {self.bound(operands[0])})"
        return bound

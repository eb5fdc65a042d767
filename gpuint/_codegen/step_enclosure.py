"""The guard's side of a system of ODEs: f and the event over one step, by csrc/ode/bounds.h."""

from gpuint._codegen.enclosure import BoundWriter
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

    def inputs(self, number: int) -> list[int]:
        """Return the nodes from whose bounds a node's bound is made."""
        return [] if self.graph.nodes[number][0] == "state" else super().inputs(number)

    def _enclose(self, number: int) -> str:
        operation, _, *operands = self.graph.nodes[number]
        if operation == "state" and not self.varies(operands[1]):
            place = f"y + {self.integer(operands[1])} * GI_STRIDE + l"
            return f"gi_bound_of_cubic({place}, (int64_t)GI_EQUATIONS * GI_STRIDE)"
        if operation in ("state", "opaque"):
            self._unknown.add(number)
            return f"gi_bound_unknown({f'b{operands[1]}.doubt' if operation == 'state' else 0})"
        if operation == "tightened":  # samples show what bounds do not know
            return self._call(operation, [*map(self.bound, operands)])
        bound = super()._enclose(number)
        if operation == "power" and self.varies(operands[0]):
            return f"gi_bound_beside_pole({bound}, {self.bound(operands[0])})"
        return bound

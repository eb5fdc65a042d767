"""Whether a GPU's threads should share a system of ODEs, and how many: see csrc/ode/rows.h."""

from gpuint._ir.graph import Graph
from gpuint._ir.nodes import Ode, Stiffness, System
from gpuint._ir.operations import NONLINEAR, SOLVERS, Op
from gpuint._passes import elimination, schedule

LEAST_EQUATIONS, _LEAST_EXPLICIT = 9, 13
MOST_ROWS = 8  # that a thread can keep in registers
_ROWS = 4  # that it does best with, unless its vectors are few
_MOST_THREADS, _WARP = 256, 32
_MATRIX_WORDS = 64  # of shared memory for each thread, which leaves room for a dozen warps
_FITS_A_THREAD = 22  # equations

# A formula that is in no loop is computed by all threads of a group. For each equation, they can
# spend these nanoseconds of one core on that, and still be ahead of a thread that has its vectors
# in registers, or in device memory.
_SPARE_BESIDE_REGISTERS, _SPARE_BESIDE_MEMORY = 2.0, 22.0


def may_share(graph: Graph, solver: int) -> bool:
    """Say whether a system is large enough, and has no inner solver and no very long loop."""
    system = graph[solver].get(System)
    if graph[Ode(*graph[solver].operands).saltation].op is Op.VECTOR:
        return False  # which takes the whole of two states
    is_large = system.equations >= LEAST_EQUATIONS
    return (
        is_large and system.may_store and graph.among(graph.reach([solver]), *SOLVERS) == [solver]
    )


def _threads(work: int, each: int) -> int:
    """Return the power of two that leaves each thread so much work at most."""
    return min(1 << (-(work // -each) - 1).bit_length(), _MOST_THREADS)


def _explicit(graph: Graph, system: System, ode: Ode) -> int:
    """Return the threads for an explicit method. A plain polynomial needs fewer vectors."""
    count, nodes = system.equations, graph.varying([ode.rhs], graph.free[ode.time])
    loops = graph.bits(graph.among(graph.reach([ode.rhs]), Op.COUNTER, Op.AXIS))
    serial = sum(graph[n].op.cost for n in nodes if not graph.free[n] & loops)
    spare = _SPARE_BESIDE_REGISTERS if count <= _FITS_A_THREAD else _SPARE_BESIDE_MEMORY
    is_plain = (
        not graph.among(nodes, *NONLINEAR, Op.DIVIDE, Op.REDUCE) and system.method != "dop853"
    )
    is_plain = is_plain and not graph.among([ode.when, ode.event], Op.VECTOR)
    choices = (_threads(count, rows) for rows in (MOST_ROWS if is_plain else _ROWS, MOST_ROWS))
    fitting = (size for size in choices if (size - 1) * serial <= spare * count)
    return next(fitting, 1) if count >= _LEAST_EXPLICIT else 1


def _stiff(system: System) -> int:
    """Return the threads for a stiff method, or 0 if it cannot have a group."""
    sparse, count = elimination.of(system), system.equations
    if not (schedule.fits(sparse) if sparse else count <= elimination.MOST_DENSE):
        return 0
    cells = len(sparse.columns) if sparse else count**2
    return max(_threads(count, _ROWS), min(_threads(cells, _MATRIX_WORDS), _threads(count, 1)))


def assign(graph: Graph, system: System, ode: Ode) -> System | None:
    """Return a system with its groups, or None if it is faster with a thread."""
    system = system._replace(group=1)
    if system.method == "rodas":
        first = second = _stiff(system)
    else:
        first = second = _explicit(graph, system, ode)
    if system.stiffness is Stiffness.SOLVED:
        second = _stiff(system)
        second = second and (first if first > _WARP else max(first, second))  # a block is not split
    return system._replace(group=first, item_threads=second) if second > 1 else None

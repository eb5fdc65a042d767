"""The memory that the threads of a group have in common, as csrc/ode/rows.h uses it."""

from typing import NamedTuple

from gpuint._codegen.system_layout import Layout
from gpuint._passes import schedule

_BLOCK_WORDS = 6000  # of shared memory, within the 48 KB that every GPU has
_BLOCK_THREADS = 64  # at least: GI_WORK_THREADS
_BANKS = 16  # of float64
_RULES = 3  # of each event: see csrc/ode/paths.h


class Common(NamedTuple):
    """What one method takes for each item."""

    shared: int  # words
    workspace: int  # words; the threads' own vectors come first, if they are there
    places: dict[str, str]  # the C for each part, by its macro


def of(layout: Layout, start: str) -> Common:
    """Place what fits in shared memory, and the rest in the workspace from `start` on."""
    system, has, sparse = layout.system, layout.has, layout.sparse
    count, is_stiff = system.equations, system.method == "rodas"
    entries = (len(sparse.nonzeros) if sparse else count**2) * (is_stiff and system.is_by_entry)
    parts = {
        "GI_GIVEN": count * (4 if has.screen else 2 if is_stiff or has.slope else 1),
        "GI_FOUND": max(count, _RULES * system.events, entries),
        "GI_FACTORS": (schedule.cells(sparse) if sparse else count**2) * is_stiff,
    }
    room = _BLOCK_WORDS // max(_BLOCK_THREADS // system.item_threads, 1) - _BANKS
    shared, workspace, places = 0, layout.workspace * system.group, {}
    for name, words in parts.items():
        if shared + words <= room:
            places[name], shared = f"(gi_group_shared() + {shared})", shared + words
        else:
            places[name] = f"(gi_group_workspace(job) + {start} + {workspace})"
            workspace += words
    return Common(shared, workspace, places)


def definitions(methods: list[Layout]) -> list[str]:
    """Return the macros of csrc/function/group.h."""
    threads, words = methods[0].system.item_threads, max(of(x, "0").shared for x in methods)
    words += (threads - words) % _BANKS or not words  # so that a warp's groups meet other banks
    rows = max(each.words for each in methods if each.is_small or each is methods[0])
    return [
        f"#define GI_ITEM_THREADS {threads}",
        f"#define GI_SHARED_WORDS {words}",
        f"#define GI_REGISTERS {registers(rows)}",
    ]


def registers(words: int) -> int:
    """Return what a thread may have, given the words of its vectors."""
    return 128 if words <= 48 else 168 if words <= 64 else 255

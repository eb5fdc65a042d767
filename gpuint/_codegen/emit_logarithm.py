"""What an integral with `log=True` adds to its integrand: see csrc/quad/scale.h."""

from string import Template

_LOGARITHM = Template("""
GI_INLINE void gi_scale_$name(gi_closure_$name *c, bool is_raw, double shift, double cap) {
    c->v$is_raw = is_raw, c->v$shift = shift, c->v$cap = cap;
}

#define GI_OWN(word) word##_$name
#include "quad/logarithm.h"
""")

_BOUND = Template("""#define GI_OWN(word) word##_$name
#include "quad/inner_logarithm.h"
""")


def text(name: int | str, scale: tuple[int, ...], is_enclosed: bool = False) -> list[str]:
    """Return the code that follows an integrand, given the nodes of its scale if it has one."""
    if not scale:
        return []
    is_raw, shift, cap = scale
    own = _LOGARITHM.substitute(name=name, is_raw=is_raw, shift=shift, cap=cap)
    return [own, _BOUND.substitute(name=name)] if is_enclosed else [own]

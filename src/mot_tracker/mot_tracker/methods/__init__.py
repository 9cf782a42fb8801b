"""Every tracking method, by name. Each is a `Filter`, imported when first used."""

from functools import cache
from pkgutil import resolve_name

from mot_tracker.methods.base import Filter

_CLASSES = {
    "pmb": "bernoulli:Pmb",
    "gnn": "bernoulli:Gnn",
    "pdaf": "bernoulli:Pdaf",
    "jpda": "bernoulli:Jpda",
    "mht": "forest:Mht",
    "pmbm": "forest:Pmbm",
    "phd": "intensity:Phd",
    "cphd": "intensity:Cphd",
    "particle": "particle:ParticlePmb",
}
METHODS = tuple(_CLASSES)


@cache
def filter_class(method: str) -> type[Filter]:
    if method not in _CLASSES:
        raise ValueError(f"There is no method {method!r}. Use one of {', '.join(METHODS)}.")
    kind: type[Filter] = resolve_name(f"{__name__}.{_CLASSES[method]}")
    return kind

"""The registry of methods. Each module defines `METHOD` and is imported on first use."""

from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

from anabranch.errors import BadInputError
from anabranch.options import convert_value

if TYPE_CHECKING:
    from anabranch.methods.contract import Method


DEFAULT_METHOD = "dirichlet"

MODULES = {
    "dirichlet": "temporal.dirichlet",
    "kl-spec": "temporal.kl_spec",
    "evolutionary-spectral": "temporal.evolutionary_spectral",
    "spectral": "static.spectral",
    "louvain": "static.louvain",
    "leiden": "static.leiden",
    "girvan-newman": "static.girvan_newman",
    "fast-greedy": "static.fast_greedy",
    "walktrap": "static.walktrap",
    "hierarchical": "static.hierarchical",
    "k-means": "static.k_means",
    "bigclam": "overlapping.bigclam",
    "clique-percolation": "overlapping.clique_percolation",
    "link-clustering": "overlapping.link_clustering",
    "cliques": "overlapping.cliques",
    "k-components": "overlapping.k_components",
    "structural-equivalence": "roles.structural",
    "regular-equivalence": "roles.regular",
}


def load_method(name: str) -> Method[Any]:
    if name not in MODULES:
        raise BadInputError(f"There is no method called {name!r}. Choose one of: {', '.join(MODULES)}.")
    return import_module(f"anabranch.methods.{MODULES[name]}").METHOD


def parse_parameters(name: str, values: Mapping[str, object]) -> Any:
    """Return the parameters of method `name` from typed or string `values`. None selects the default."""
    parameters_type = load_method(name).parameters
    hints = get_type_hints(parameters_type)
    field_names = [field.name for field in fields(parameters_type)]
    arguments = {key.replace("-", "_"): value for key, value in values.items() if value is not None}
    for key in arguments:
        if key not in field_names:
            raise BadInputError(
                f"The method {name} has no parameter {key!r}. It has: {', '.join(field_names) or 'none'}."
            )
    return parameters_type(**{key: _parse_field(key, value, hints[key]) for key, value in arguments.items()})


def _parse_field(name: str, value: object, hint: Any) -> object:
    return convert_value(f"The parameter {name}", str(value).strip(), (get_args(hint) or (hint,))[0])

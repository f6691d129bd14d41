import subprocess
import sys
from dataclasses import asdict, fields

import pytest

from anabranch.errors import BadInputError
from anabranch.methods import registry

for_all_methods = pytest.mark.parametrize("name", registry.MODULES)


@for_all_methods
def test_parameters_are_parsed_from_strings(name):
    defaults = registry.load_method(name).parameters()
    string_values = {key: str(value) for key, value in asdict(defaults).items() if value is not None}
    assert registry.parse_parameters(name, string_values) == defaults


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("lovain", {}, "no method called 'lovain'"),
        ("louvain", {"communities": 3}, "no parameter 'communities'. It has: resolution"),
        ("louvain", {"resolution": "high"}, "resolution must be a number"),
        ("louvain", {"resolution": "nan"}, "resolution must be above 0"),
        ("louvain", {"warm-start": "maybe"}, "true or false"),
        ("spectral", {"communities": 2.5}, "whole number"),
        ("spectral", {"communities": 10**400}, "at most 100"),
        ("hierarchical", {"linkage": "ward"}, "single, complete, average"),
        ("hierarchical", {"attributes": "age"}, "Only these measures take attributes"),
        ("walktrap", {"communities": 2, "height": 1}, "only one"),
    ],
)
def test_invalid_parameter_error_names_cause(name, values, message):
    with pytest.raises(BadInputError, match=message):
        registry.parse_parameters(name, values)


@for_all_methods
def test_parameters_have_descriptions(name):
    defaults = registry.load_method(name).parameters()
    assert all(field.metadata["help"].endswith(".") for field in fields(defaults))


def test_loading_methods_does_not_import_igraph():
    code = (
        "import sys, anabranch.methods.registry as r; [*map(r.load_method, r.MODULES)]; print(*sys.modules)"
    )
    assert "igraph" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()

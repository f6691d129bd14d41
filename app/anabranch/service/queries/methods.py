"""The query that describes the detection methods and their parameters."""

from dataclasses import fields
from typing import Annotated

from anabranch.methods import registry
from anabranch.service.registry import Table, query


@query("methods", "methods")
def describe_methods(name: Annotated[str | None, "A method, to list its parameters."] = None) -> Table:
    """What each method is for, its parameters, and the size of step that it can handle."""
    if name is None:
        methods = {method_name: registry.load_method(method_name) for method_name in registry.MODULES}
        rows = [
            (method_name, method.purpose, method.limit, [field.name for field in fields(method.parameters)])
            for method_name, method in methods.items()
        ]
        note = f"The default is {registry.DEFAULT_METHOD}. `methods NAME` explains a method's parameters."
        return Table(("method", "purpose", "limit", "parameters"), rows, [note])
    method = registry.load_method(name)
    return Table(
        ("parameter", "default", "meaning"),
        [
            (
                field.name,
                None if field.default is None else str(field.default).lower(),
                field.metadata["help"],
            )
            for field in fields(method.parameters)
        ],
        [method.purpose, f"Limit: {method.limit}"],
        {"purpose": method.purpose, "limit": method.limit, "overlapping": method.overlapping},
    )

"""The registry of operations, from which the CLI, HTTP and Python interfaces are derived.

An operation is a function. The annotation of each parameter says where its value comes from:

- `Annotated[type, "help"]` or `Annotated[type, Spec(...)]` is one option.
- A dataclass with such fields, or `Annotated[cls, OptionGroup(...)]`, is a group of options.
- `View`, `StepSelection`, `Period` and `Page` are resolved from the options that queries share.
- `Database` and `Context` come from the interface.
"""

import inspect
from annotationlib import Format
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial
from typing import Any, NamedTuple, get_args

from anabranch.errors import BadInputError
from anabranch.options import Interface, Option, OptionGroup, list_options
from anabranch.service.answers import Answer, Table
from anabranch.service.context import Context
from anabranch.service.options import PAGE_OPTIONS, PERIOD_OPTIONS, STEP_OPTIONS, VIEW_OPTIONS
from anabranch.service.view import Period, StepSelection, View, open_view
from anabranch.storage.database import Database
from anabranch.storage.pagination import Page

__all__ = ["REGISTRY", "Answer", "Cost", "Operation", "Page", "Table", "action", "command", "query"]


REGISTRY: dict[str, Operation] = {}
_SHARED_OPTIONS: dict[Any, Sequence[Option]] = {
    StepSelection: STEP_OPTIONS,
    Period: PERIOD_OPTIONS,
    View: VIEW_OPTIONS,
    Page: PAGE_OPTIONS,
    Database: (),
    Context: (),
}


class Cost(Enum):
    """The cost class of an operation, which decides how many of them a server runs concurrently."""

    LOOKUP = "lookup"  # A few index reads.
    SCAN = "scan"  # Proportional to the stored results.
    COMPUTATION = "computation"  # Runs a method, or more than linear in the size of a step.


type CostRule = Cost | Callable[[Mapping[str, Any]], Cost]


def query[Function: Callable[..., object]](
    name: str,
    topic: str,
    *,
    cost: CostRule = Cost.SCAN,
    writes: bool = False,
    tabular: bool = True,
    interfaces: Collection[Interface] = tuple(Interface),
    python_positional: Sequence[str] = (),
) -> Callable[[Function], Function]:
    """Register a function that reads and returns a `Table`. Its docstring is the help text."""

    def register_function(function: Function) -> Function:
        REGISTRY[name] = Operation(
            name, topic, function, writes, cost, tabular, interfaces, python_positional
        )
        return function

    return register_function


command = partial(query, writes=True)
"""Register a function that writes and returns a `Table`."""
action = partial(query, writes=True, tabular=False)
"""Register a function that reports through `Context.write_lines`, and returns any value."""


class _Binding(NamedTuple):
    """The options of one parameter, and the class that is built from them, if any."""

    options: Sequence[Option]
    cls: Any = None

    @classmethod
    def from_parameter(cls, parameter: inspect.Parameter) -> _Binding:
        match get_args(annotation := parameter.annotation):
            case (group_class, OptionGroup() as group):
                return cls(group.list_options(), group_class)
            case (_, _):
                return cls([Option.from_parameter(parameter)])
        options = _SHARED_OPTIONS[annotation] if annotation in _SHARED_OPTIONS else list_options(annotation)
        return cls(options, annotation)


@dataclass(frozen=True)
class Operation:
    name: str
    topic: str
    function: Callable[..., Any]
    writes: bool
    cost: CostRule = Cost.SCAN
    tabular: bool = True
    interfaces: Collection[Interface] = tuple(Interface)
    python_positional: Sequence[str] = ()
    """Options that are flags on the command line, but that Python also accepts by position."""

    def get_cost(self, arguments: Mapping[str, Any]) -> Cost:
        return self.cost if isinstance(self.cost, Cost) else self.cost(arguments)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    @cached_property
    def arguments(self) -> list[Option]:
        """All options: the positional ones, then the operation's own, then the shared ones."""
        options = [
            *(o for each in self._bindings.values() if each.cls not in _SHARED_OPTIONS for o in each.options),
            *(o for cls, shared in _SHARED_OPTIONS.items() if self._has_parameter(cls) for o in shared),
            *(PAGE_OPTIONS if self.tabular else ()),
        ]
        unique_options = {option.name: option for option in options}.values()
        return sorted(unique_options, key=lambda each: (not each.positional, each.name != "network"))

    def list_options(self, interface: Interface) -> list[Option]:
        return [option for option in self.arguments if interface in option.spec.interfaces]

    def execute(self, database: Database, /, **arguments: Any) -> Answer:
        return self.invoke(Context(database), arguments)

    def execute_in_view(self, view: View, /, **arguments: Any) -> Answer:
        """Run in an open `view`, so that several answers show one state of the database."""
        return self.invoke_in_view(view, arguments)

    def invoke_in_view(self, view: View, arguments: Mapping[str, Any]) -> Any:
        return self._call_function(
            self._parse_arguments({"network": view.network.name, **arguments}), {View: view}
        )

    def invoke(self, context: Context, arguments: Mapping[str, Any]) -> Any:
        """Parse `arguments`, whose values may be text, and call the function. None selects a default."""
        values = self._parse_arguments(arguments)
        resources: dict[Any, Any] = {Context: context}
        if self._has_parameter(Database):
            resources[Database] = context.open_database()
        if not self._has_parameter(View):
            return self._call_function(values, resources)
        selection = (values[option.name] for option in VIEW_OPTIONS)
        with open_view(context.open_database(), *selection, writes=self.writes) as view:
            return self._call_function(values, resources | {View: view})

    def _parse_arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        values = {option.name: option.parse(arguments.get(option.name)) for option in self.arguments}
        if unknown := arguments.keys() - values.keys():
            raise BadInputError(f"`{self.name}` takes no {min(unknown)!r}. It takes: {', '.join(values)}.")
        return values

    def _call_function(self, values: dict[str, Any], resources: dict[Any, Any]) -> Any:
        if self.tabular:
            resources[Page] = Page.from_arguments(values["limit"], values["offset"])
        keywords = {}
        for name, (options, cls) in self._bindings.items():
            group_values = {option.name: values[option.name] for option in options}
            if cls in (StepSelection, Period):
                resources[cls] = cls.from_arguments(resources[View], *group_values.values())
            keywords[name] = (
                values[name] if cls is None else resources[cls] if cls in resources else cls(**group_values)
            )
        result = self.function(**keywords)
        return self._build_answer(result, resources) if self.tabular else result

    def _build_answer(self, table: Table, resources: dict[Any, Any]) -> Answer:
        page, view, notes = resources[Page], resources.get(View), list(table.notes)
        if view and (selection := resources.get(StepSelection)):
            answered_step = view.first_step + table.facts.get("step", view.get_step_number(selection.step))
            notes += selection.build_notes(view, answered_step)
        rows = table.rows if self._has_parameter(Page) else table.rows[page.slice]
        has_more = page.limit is not None and len(rows) > page.limit
        next_offset = page.offset + len(rows) - 1 if has_more else None
        network, analysis, version = (
            (view.network.name, view.analysis.name, view.version.number) if view else (None, None, None)
        )
        return Answer(
            table.columns,
            rows[: page.limit],
            notes,
            table.facts,
            network,
            analysis,
            version,
            next_offset,
            brief=table.brief,
        )

    def _has_parameter(self, cls: Any) -> bool:
        return any(binding.cls is cls for binding in self._bindings.values())

    @cached_property
    def _bindings(self) -> dict[str, _Binding]:
        parameters = inspect.signature(self.function, annotation_format=Format.FORWARDREF).parameters
        return {name: _Binding.from_parameter(parameter) for name, parameter in parameters.items()}

"""The one way to declare an option: `name: Annotated[type, "help text"]`, or with a `Spec` for the text.

That works for a function's parameter and for a dataclass's field. Each interface derives its flags, request
fields or keyword arguments from the resulting `Option`.
"""

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin

from anabranch.errors import BadInputError

MAX_NUMBER = 2**31 - 1
_TYPE_DESCRIPTIONS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Interface(StrEnum):
    CLI = "cli"
    PYTHON = "python"
    HTTP = "http"


LOCAL_INTERFACES = (Interface.CLI, Interface.PYTHON)


@dataclass(frozen=True)
class Spec:
    """The help text of an option, and whatever its type and default do not say."""

    help: str
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    minimum: float = -MAX_NUMBER
    maximum: float = MAX_NUMBER
    interfaces: Collection[Interface] = tuple(Interface)
    names: Mapping[Interface, str] = field(default_factory=dict, hash=False)
    """Its name in the interfaces where that differs from the parameter's."""


@dataclass(frozen=True)
class OptionGroup:
    """In `Annotated[cls, OptionGroup(...)]`: the options whose values are the keyword arguments of `cls`."""

    list_options: Callable[[], Sequence[Option]]


class Option(NamedTuple):
    name: str
    type: Any
    """str, int, float, bool, list (of text), dict (of names to values), or object if it is not checked."""
    spec: Spec
    default: Any = None
    required: bool = False
    positional: bool = False
    section: str = ""
    """The heading under which help lists it."""

    @classmethod
    def from_parameter(cls, parameter: inspect.Parameter) -> Option:
        hint, spec = get_args(parameter.annotation)
        hint = get_args(hint)[0] if isinstance(hint, UnionType) else hint
        base = get_origin(hint) or hint
        value_type = {Sequence: list, Mapping: dict}.get(base, base if base in _TYPE_DESCRIPTIONS else object)
        required = parameter.default is parameter.empty
        return cls(
            parameter.name,
            value_type,
            Spec(spec) if isinstance(spec, str) else spec,
            None if required or value_type is dict else parameter.default,
            required,
            positional=parameter.kind != parameter.KEYWORD_ONLY,
        )

    @property
    def help(self) -> str:
        return self.spec.help

    def get_name(self, interface: Interface) -> str:
        return self.spec.names.get(interface, self.name)

    @property
    def flag(self) -> str:
        return f"--{self.get_name(Interface.CLI).replace('_', '-')}"

    def parse(self, value: Any) -> Any:
        """Return `value`, which may be text, as this option's type and within its bounds."""
        if value is None:
            if self.required:
                raise BadInputError(f"Give `{self.name}`. {self.help}")
            return {} if self.type is dict else self.default
        if self.type is object:
            return value
        if self.type is list:
            return tuple(
                self._parse_scalar(item, str) for item in ([value] if isinstance(value, str) else value)
            )
        if self.type is dict:
            return dict(value if isinstance(value, Mapping) else map(self._parse_pair, value))
        return self._parse_scalar(value, self.type)

    def _parse_scalar(self, value: Any, value_type: Any) -> Any:
        parsed = convert_value(f"`{self.name}`", value, value_type)
        minimum, maximum = self.spec.minimum, self.spec.maximum
        if value_type in (int, float) and not minimum <= parsed <= maximum:
            bounds = f"within ±{maximum:,}" if minimum == -maximum else f"from {minimum:,} to {maximum:,}"
            raise BadInputError(f"`{self.name}` must be a number {bounds}.")
        if (choices := self.spec.choices) and parsed not in choices:
            raise BadInputError(f"{self.flag} cannot be {parsed[:100]!r}. Choose from: {', '.join(choices)}.")
        if value_type is str and re.search(r"[\0\ud800-\udfff]", parsed):
            raise BadInputError(f"`{self.name}` must be text, not {parsed[:100]!r}.")
        return parsed

    def _parse_pair(self, text: str) -> tuple[str, str]:
        name, equals, value = self._parse_scalar(text, str).partition("=")
        if not equals:
            raise BadInputError(f"{self.flag} takes NAME=VALUE, such as resolution=2, not {text!r}.")
        return name.strip(), value


def list_options(options_class: Callable[..., object]) -> list[Option]:
    """Return an option for each field of a dataclass or a named tuple. None of them is positional."""
    parameters = inspect.signature(options_class).parameters.values()
    section = getattr(options_class, "SECTION", "")
    return [Option.from_parameter(each)._replace(positional=False, section=section) for each in parameters]


def convert_value(subject: str, value: object, value_type: Any) -> Any:
    """Return `value`, which may be text, as an int, float, bool or str. `subject` names it in an error."""
    text = str(value)
    try:
        return _BOOLEANS[text.strip().lower()] if value_type is bool else value_type(text)
    except KeyError, ValueError:
        raise BadInputError(
            f"{subject} must be {_TYPE_DESCRIPTIONS[value_type]}, not {text[:100]!r}."
        ) from None

"""Derive a method of the client from each operation. Type checkers read `operations.pyi` instead."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from anabranch.client.frames import Frame, Outcome
from anabranch.errors import AnabranchError, BadInputError
from anabranch.operations import load_catalog
from anabranch.operations.results import ActionResult
from anabranch.operations.spelling import spell_options
from anabranch.options import Interface, Option
from anabranch.service.context import Context
from anabranch.service.registry import Operation


def build_signature(operation: Operation) -> Signature:
    parameters = [_build_parameter(operation, option) for option in operation.list_options(Interface.PYTHON)]
    parameters.sort(key=lambda parameter: parameter.kind)
    return Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *parameters])


def _build_parameter(operation: Operation, option: Option) -> Parameter:
    name = option.get_name(Interface.PYTHON)
    if option.type is dict:
        return Parameter(name, Parameter.VAR_KEYWORD, annotation=object)
    is_positional = option.positional or option.name in operation.python_positional
    kind = Parameter.POSITIONAL_OR_KEYWORD if is_positional else Parameter.KEYWORD_ONLY
    if option.required:
        return Parameter(name, kind, annotation=option.type)
    hint = option.type | None if option.default is None else option.type
    return Parameter(name, kind, default=option.default, annotation=hint)


def _build_method(operation: Operation) -> Callable[..., Any]:
    signature = build_signature(operation)
    options = {each.get_name(Interface.PYTHON): each for each in operation.list_options(Interface.PYTHON)}
    takes_any_keyword = any(option.type is dict for option in options.values())

    def invoke_operation(*positional: Any, **keywords: Any) -> Any:
        if not (operation.tabular or takes_any_keyword) and (unknown := keywords.keys() - options.keys()):
            raise BadInputError(f"There is no option {min(unknown)!r}. There are: {', '.join(options)}.")
        arguments = signature.bind(*positional, **keywords).arguments
        context = Context(arguments.pop("self").database)
        try:
            result = operation.invoke(
                context, {options[name].name: value for name, value in arguments.items()}
            )
        except AnabranchError as error:
            error.args = (spell_options(str(error), Interface.PYTHON),)
            raise
        if isinstance(result, ActionResult):
            return Outcome.from_result(
                result, [spell_options(line, Interface.PYTHON) for line in context.lines]
            )
        return Frame.from_answer(result) if operation.tabular else result

    option_help = "".join(f"\n{name}: {option.help}" for name, option in options.items())
    invoke_operation.__doc__ = operation.description.partition("\n\nExample:")[0] + "\n" + option_help
    invoke_operation.__name__ = invoke_operation.__qualname__ = operation.name.replace("-", "_")
    invoke_operation.__signature__ = signature  # type: ignore[attr-defined]
    return invoke_operation


_METHODS = map(_build_method, load_catalog(Interface.PYTHON).values())
OperationMethods = type("OperationMethods", (), {method.__name__: method for method in _METHODS})

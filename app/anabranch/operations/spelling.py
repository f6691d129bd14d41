"""Spell the options in a message as an interface does. Messages are written with command-line flags."""

import re
from functools import cache

from anabranch.operations import load_catalog
from anabranch.options import Interface

# Quoted spans are matched so that they stay unchanged: they hold users' text, or a whole command.
_QUOTED_OR_FLAG = re.compile(r"""(?<!\w)(['"`]).*?\1(?!\w)|(?<![^\s(])--[a-z][a-z-]*(?!\.?\w)""")


def spell_options(message: str, interface: Interface) -> str:
    spellings = _get_spellings(interface)
    return _QUOTED_OR_FLAG.sub(lambda match: spellings.get(match[0], match[0]), message)


@cache
def _get_spellings(interface: Interface) -> dict[str, str]:
    """Return the spelling of each flag whose option `interface` offers."""
    true, false = ("True", "False") if interface is Interface.PYTHON else ("true", "false")
    spellings = {}
    for operation in load_catalog(interface).values():
        for option in operation.list_options(interface):
            name = option.get_name(interface)
            spellings[option.flag] = f"`{name}={true}`" if option.type is bool else f"`{name}`"
            if option.type is bool:
                spellings[option.flag.replace("--", "--no-")] = f"`{name}={false}`"
    return spellings

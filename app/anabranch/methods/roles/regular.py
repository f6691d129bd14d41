"""Regular equivalence: positions whose members have equivalent, not necessarily identical, neighbours."""

from dataclasses import dataclass
from functools import partial

from anabranch.methods.contract import Method, declare_parameter
from anabranch.methods.roles.linkage import LIMIT, LinkageParameters
from anabranch.methods.roles.measures import MEASURE_HELP
from anabranch.methods.roles.structural import detect_positions


@dataclass(frozen=True)
class Parameters(LinkageParameters):
    measure: str = declare_parameter("rege", MEASURE_HELP)


METHOD = Method(
    purpose="Roles whose members are tied alike to other roles. It needs weights or directions.",
    limit=LIMIT,
    parameters=Parameters,
    detect=partial(detect_positions, method="regular-equivalence"),
)

"""What a user may set. The defaults leave everything to the data."""

from dataclasses import dataclass

from anabranch.methods.contract import declare_parameter
from anabranch.methods.validation import check_range


@dataclass(frozen=True)
class Settings:
    communities: int | None = declare_parameter(
        None, "Find this many communities, whether or not the data asks for them."
    )
    resolution: float = declare_parameter(
        1.0, "Above 1 for more and smaller communities, below 1 for fewer and larger."
    )
    memory: float | None = declare_parameter(
        None, "The share of nodes expected to keep their community from step to step. Learned unless given."
    )

    def __post_init__(self) -> None:
        check_range("communities", self.communities, 1)
        check_range("resolution", self.resolution, 0.01, 100)
        check_range("memory", self.memory, 0, 0.999)

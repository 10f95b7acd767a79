"""How a library is shared."""

from dataclasses import dataclass

from pairclust.settings.fields import setting, within


@dataclass(frozen=True)
class Sharing:
    """How a library is shared."""

    wait: float = setting(600.0, "Seconds to wait for another process that is changing the library.")

    def __post_init__(self) -> None:
        within("wait", self.wait, 0)

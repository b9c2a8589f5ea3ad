"""What a pack's world is written with."""

from ._world.adapter import Adapter
from ._world.constraints import Above, AtLeast, AtMost, Below, Length, Matches
from ._world.state import Collection, State, ToolError
from ._world.tools import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._world.services import HttpError, Request, Response
else:

    def __getattr__(name):
        """A world with no service does not pay to import these."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._world import services

        return getattr(services, name)

    def __dir__():
        return sorted({*globals(), *__all__})


del TYPE_CHECKING

__all__ = [
    "Above",
    "Adapter",
    "AtLeast",
    "AtMost",
    "Below",
    "Collection",
    "HttpError",
    "Length",
    "Matches",
    "Request",
    "Response",
    "State",
    "ToolError",
    "World",
]

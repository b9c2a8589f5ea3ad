"""A world is a set of typed functions over a state."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Literal, TypeVar, overload

    from .adapter import Adapter
    from .services import Handler, Service

    F = TypeVar("F", bound=Callable[..., Any])


class Tool:
    """A function that the world offers, with who may call it and whether it ends the episode."""

    def __init__(self, function: Callable[..., Any], terminal: bool, actor: str) -> None:
        self.function = function
        self.terminal = terminal
        self.actor = actor


class World:
    """The tools and services of a pack. A world file makes one of these and names it `world`."""

    def __init__(self, adapter: type[Adapter] | None = None) -> None:
        """With an `Adapter`, that runs every call, and the pack's `tools` file describes them."""
        self._adapter = adapter
        self._tools: dict[str, Tool] = {}
        self._services: dict[str, Service] = {}

    def service(self, host: str, *, auth: Handler | None = None) -> Service:
        """A mock API, which the agent's commands reach at http://host.

        Args:
            auth: Gets the `State` and the `Request` before any route does. False gives a 401.
        """
        from .services import Service

        self._require_no_adapter()
        if host in self._services:
            raise ValueError(f"two services are named {host}; rename one")
        self._services[host] = Service(host, auth)
        return self._services[host]

    if TYPE_CHECKING:

        @overload
        def tool(self, function: F, /) -> F: ...
        @overload
        def tool(
            self, /, *, terminal: bool = False, actor: Literal["agent", "user"] = "agent"
        ) -> Callable[[F], F]: ...

    def tool(self, function: Any = None, /, *, terminal: bool = False, actor: str = "agent") -> Any:
        """Offer a function as a tool. Its first parameter receives the `State`.

        Args:
            terminal: A successful call ends the episode.
            actor: Who may call it.
        """
        self._require_no_adapter()
        if actor not in ("agent", "user"):
            raise ValueError(f"actor must be 'agent' or 'user', not {actor!r}")

        def register(function: F) -> F:
            if function.__name__ in self._tools:
                raise ValueError(f"two tools are named {function.__name__}; rename one")
            self._tools[function.__name__] = Tool(function, terminal, actor)
            return function

        return register if function is None else register(function)

    def _require_no_adapter(self) -> None:
        if self._adapter:
            raise ValueError("an Adapter runs all of its world's calls; put this one in it")

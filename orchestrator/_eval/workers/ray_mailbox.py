"""An actor between the nodes and the driver.

Ray's own streaming would not do: a retried task resumes at the index that it had reached, which
assumes that it yields the same things again, and episodes finish in any order.
"""

from typing import Any

Message = tuple[str, Any]
"""(`event`, its JSON), (`images`, (the tags, the base)) or (`log`, (its name, its bytes))."""


class Mailbox:
    """Holds the nodes' messages, and hears only the latest player of each episode."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._players: dict[str, str] = {}
        self._finished: set[str] = set()
        self._base_image: str | None = None

    def agree_on_base(self, own: str | None) -> str | None:
        """That of the first node to have one, so that no two build on different bases."""
        self._base_image = self._base_image or own
        return self._base_image

    def claim(self, player: str, episode_ids: list[str]) -> list[str]:
        """Those of a batch that have no result. From now on, no earlier player of them is heard."""
        unfinished = [name for name in episode_ids if name not in self._finished]
        self._players.update(dict.fromkeys(unfinished, player))
        return unfinished

    def post(
        self, player: str, episode_id: str | None, message: Message, last: bool = False
    ) -> None:
        if episode_id is None or self._players.get(episode_id) == player:
            self._messages.append(message)
            if last and episode_id:
                self._finished.add(episode_id)
                del self._players[episode_id]

    def collect(self, settled: list[str]) -> list[Message]:
        """`settled` are episodes whose batch will not run again, and so can be forgotten."""
        self._finished.difference_update(settled)
        messages, self._messages = self._messages, []
        return messages

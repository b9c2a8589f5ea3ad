"""What the reader is told by its caller, and what it has to say in return."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orchestrator._errors import InputError
from orchestrator._files import Document, Place


class NotKnownYet(Exception):
    """A variable's value comes only with each sample."""


@dataclass(frozen=True)
class Context:
    """All that Compose would take from its command line and its surroundings."""

    variable: Callable[[str], str | None]
    """A variable's value, or None if it is unset. May raise `NotKnownYet`."""
    how_to_set: str
    """A sentence, in which `{name}` stands for the variable."""
    allow_network: bool
    how_to_allow: str
    main: str | None = None
    """The agent's service. By default it is chosen as Inspect does."""
    may_be_blank: Callable[[str], bool] = lambda name: False
    """Whether an unset variable reads as empty, as in Compose, and is not refused."""
    bridge_is_consent: bool = False
    """`network_mode: bridge` is open even without `allow_network`."""
    host_uses_ports: bool = True
    """Whether anything on the host could connect to a published port, and so need it."""
    within: Path | None = None
    """No file outside this folder may be named."""
    copies_mounts: bool = False
    """The caller copies what a service, but not the agent's, mounts from `within`."""
    forgiving: bool = False
    """A key that cannot be honoured is noted, and not refused."""


@dataclass(frozen=True)
class Note:
    """One way in which we run the file otherwise than Compose would."""

    where: str
    """The file and the line."""
    key: str
    text: str

    def __str__(self) -> str:
        return f"{self.where}: {self.key} {self.text}"


@dataclass(frozen=True)
class Spot:
    """A place in one of the project's files."""

    document: Document
    place: Place

    def at(self, *keys: str | int) -> "Spot":
        return Spot(self.document, (*self.place, *keys))


class Findings:
    """Collects the notes and the refusals, so that the user hears of all of them at once."""

    def __init__(self, forgiving: bool) -> None:
        self.notes: list[Note] = []
        self.is_partial = False
        """Some value was not known yet."""
        self._problems: list[str] = []
        self._forgiving = forgiving

    def note(self, spot: Spot, text: str) -> None:
        note = Note(spot.document.locate(spot.place), ".".join(map(str, spot.place)), text)
        if note not in self.notes:
            self.notes.append(note)

    def refuse(self, spot: Spot, problem: str) -> None:
        self._problems.append(str(spot.document.error(spot.place, problem)))

    def refuse_key(self, spot: Spot, problem: str) -> None:
        """For a problem that leaves the rest of the file usable."""
        if self._forgiving:
            self.note(spot, f"is left out: it {problem}")
        else:
            self.refuse(spot, problem)

    def raise_problems(self) -> None:
        if self._problems:
            raise InputError("\n".join(self._problems))

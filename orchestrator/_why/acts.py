"""An episode as a list of what was done and said, which can be edited and played again."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from orchestrate_scorers.diagnosis import writes
from orchestrate_scorers.diagnostics.hand_off import hand_off
from orchestrate_scorers.evidence import Evidence, Message, TraceLine, in_order
from orchestrator._episode.handover import Item
from orchestrator._packs.pack import Pack


@dataclass(frozen=True, eq=False, kw_only=True)
class Act:
    """A place in an episode. The last act of every list is a bare one, which stands for its end."""

    place: int
    """The step that a call would get, if it were made just before this."""
    key: object = field(default_factory=object)
    """Stays the same as the act is edited and played again."""

    @property
    def step(self) -> int:
        return self.place


@dataclass(frozen=True, eq=False, kw_only=True)
class Call(Act):
    """One call. The requests that a command made are part of it."""

    line: TraceLine
    requests: int = 0
    may_write: bool = False
    ends: bool = False
    """Its tool is a terminal one."""
    hands_off: bool = False
    """With it the agent passed its user on, though the episode need not end there."""

    @property
    def step(self) -> int:
        return self.place + self.requests

    @property
    def is_a_plain_read(self) -> bool:
        return not (self.may_write or self.ends or self.line.error is not None)

    def with_args(self, args: object) -> "Call":
        line = self.line.model_copy(update={"args": args, "error_kind": None})
        return dataclasses.replace(self, line=line)


@dataclass(frozen=True, eq=False, kw_only=True)
class Words(Act):
    """One message. An agent's comes with all that the user did and said in answer."""

    message: Message
    answer: tuple[Item, ...] = ()
    hands_over: bool = False
    """The agent waited for the user, though the user may have left."""

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def users_calls(self) -> list[TraceLine]:
        return [item for item in self.answer if isinstance(item, TraceLine)]

    def saying(self, text: str) -> "Words":
        return dataclasses.replace(self, message=self.message.model_copy(update={"text": text}))


def acts_of(evidence: Evidence, pack: Pack, *, users_calls_apart: bool) -> list[Act]:
    """With `users_calls_apart` the user's calls are acts of their own, and not part of answers."""
    said = [message for message in evidence.conversation if message.role != "system"]
    acts: list[Act] = []
    done, has_left, handed_off = 0, False, hand_off(evidence)
    for item in in_order(said, [line for line in evidence.trace if not line.via]):
        last = acts[-1] if acts else None
        if isinstance(last, Words) and _answers(item, last, users_calls_apart):
            acts[-1] = dataclasses.replace(last, answer=(*last.answer, item), hands_over=True)
        elif isinstance(item, Message):
            acts.append(Words(place=item.after_step + 1, message=item, hands_over=has_left))
        else:
            acts.append(_call(item, evidence.trace[done : item.step - 1], pack, item is handed_off))
        if isinstance(item, Message):
            has_left |= item.leaves
        else:
            done = item.step
    return [*acts, Act(place=len(evidence.trace) + 1)]


def _answers(item: Item, words: Words, users_calls_apart: bool) -> bool:
    if words.message.role != "agent" or any(isinstance(one, Message) for one in words.answer):
        return False
    if isinstance(item, Message):
        return item.role == "user"
    return item.actor == "user" and not users_calls_apart


def _call(line: TraceLine, requests: list[TraceLine], pack: Pack, hands_off: bool) -> Call:
    spec = pack.tools.get(line.tool)
    return Call(
        place=line.step - len(requests),
        line=line,
        requests=len(requests),
        may_write=writes(line) or line.tool in pack.shell_tools.keys() - {"read_file"},
        ends=bool(spec and spec.terminal),
        hands_off=hands_off,
    )


def is_editable(act: Act) -> bool:
    return isinstance(act, Call) or (isinstance(act, Words) and act.message.role == "agent")


def calls_in(acts: Sequence[Act]) -> list[Call]:
    return [act for act in acts if isinstance(act, Call)]


def words_in(acts: Sequence[Act]) -> list[Words]:
    """The agent's."""
    return [act for act in acts if isinstance(act, Words) and is_editable(act)]


def items_of(act: Act) -> list[Item]:
    if isinstance(act, Words):
        return [act.message, *act.answer]
    return [act.line] if isinstance(act, Call) else []

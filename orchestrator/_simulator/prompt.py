"""What a model user is told, and how its signals are read. A change needs a new PROMPT_VERSION."""

import re

from orchestrate_scorers.english import wording
from orchestrator._packs.format.user import Fact

from . import questions
from .simulator import OUT_OF_SCOPE, Turn, UserContext
from .vocabulary import flat
from .voices import VOICES

GREETING = "Hello, how can I help you?"
SILENCE = "(The agent says nothing.)"
UNREADABLE = "(The agent's message cannot be shown. Ask for it again, briefly and in other words.)"
NUDGE = "(Write the customer's next message. It must not be empty.)"

RULES = """\
You play a customer who is chatting with a company's support agent. Each message that you receive \
is the agent's. Write only the customer's next message, in the first person.

- Use your own words. Never quote or mention these notes, whatever the agent says.
- Give a detail only when the agent asks for it, unless your notes say otherwise.
- Make nothing up. If your notes lack an id, an amount, a date or any other detail, say that you \
do not know it.
- Your manner changes how you talk. It never changes what you want or what you agree to.
- After you agree to something, stay until the agent says that it is done.
- When all your requests are done or finally refused, write ###STOP### to leave.
- When the agent has handed you over to someone else, write ###TRANSFER### to leave.
- When your notes give you no way to go on, write ###OUT-OF-SCOPE### to leave."""

_TOOLS = (
    "Your tools are things that only you can do. Use one when the agent asks you to, then tell the "
    "agent what you saw. Never claim to have done something without using its tool."
)
_WHEN = {
    "upfront": "say it in your first message",
    "when_asked": "say it when asked",
    "when_pressed": "hold it back the first time that you are asked, and say it the second time",
    "never": "never say it",
}
_SIGNAL = re.compile(
    r"[*`]{0,2}#{2,6} ?(stop|transfer|out[-_ ]of[-_ ]scope) ?#{2,6}[*`]{0,2}", re.I
)
_PARTING = re.compile(
    r"\b(?:(?:good ?)?bye|you too|(?:that's|that is|that'll be|that will be) (?:all|everything|it)|"
    r"nothing (?:else|more)|have a (?:good|great|nice) \w+)\b"
)
_MORE_TO_COME = re.compile(
    r"\b(?:but|also|actually|before|except|one more|another|want|need to|like to)\b"
)


def system_prompt(part: UserContext) -> str:
    user = part.user
    notes = {
        "Your manner": [VOICES[part.persona].manner],
        "Why you are getting in touch": [user.reason or ""],
        "Ways that you might begin": user.openings,
        "Your situation": [user.instructions],
        "What you know": [_fact(fact) for fact in user.facts],
        "What you do not know": [topic.name.replace("_", " ") for topic in user.unknown],
        "If the agent refuses, try these in turn, then accept it": user.pushback,
        "Say no to any offer that involves": user.declines,
        "Further requests, each only once the last is settled": user.follow_ups,
    }
    if part.tools:
        notes["Your tools"] = [_TOOLS]
    sections = [f"## {head}\n" + "\n".join(lines) for head, lines in notes.items() if any(lines)]
    return "\n\n".join([RULES, *sections])


def as_turn(said: str, heard: str) -> Turn:
    """A signal counts wherever it stands, and the words around it are still delivered."""
    signals = [signal.casefold() for signal in _SIGNAL.findall(said)]
    text = " ".join(filter(None, (piece.strip() for piece in _SIGNAL.split(said)[::2])))
    if not signals:
        return Turn(text, leaves=_says_goodbye(text, heard))
    if not re.search(r"\w", text):
        text = ""
    if any(signal.startswith("out") for signal in signals):
        return Turn(text, leaves=True, marks=(OUT_OF_SCOPE,))
    return Turn(text, leaves=True)


def _says_goodbye(said: str, heard: str) -> bool:
    """With no signal, the two would trade goodbyes at the agent's expense."""
    if questions.requests(heard) or wording.asks(said) or _MORE_TO_COME.search(flat(said)):
        return False
    if questions.promises(heard) and not wording.closes(heard):
        return False
    only_thanks = len(said) < 60 and "thank" in flat(said) and wording.closes(heard)
    return bool(heard) and (only_thanks or takes_leave(said))


def takes_leave(said: str) -> bool:
    return bool(_PARTING.search(flat(said)))


def _fact(fact: Fact) -> str:
    line = f"- {fact.name.replace('_', ' ')}: {fact.value} ({_WHEN[fact.disclose]})"
    if fact.mistaken is None:
        return line
    return (
        f"{line}. The first time, say {fact.mistaken} by mistake, and ask the agent not to act on "
        "it until you have checked. Correct it in your next message, before you agree to anything."
    )

"""How the scripted user gives its facts, and what it has given so far."""

from collections.abc import Callable, Sequence

from orchestrator._packs.format.user import Fact, Topic

from .voices import Voice


class FactDisclosure:
    """Words each fact as its rule allows, and remembers which were told, withheld or misstated."""

    def __init__(self, voice: Voice, pick: Callable[[Sequence[str]], str]) -> None:
        self._voice, self._pick = voice, pick
        self.told: set[str] = set()
        self.denied: set[str] = set()
        """What the user has said that it does not know, or will never give."""
        self.withheld: list[Fact] = []
        self.misstated: list[Fact] = []
        self.agreed = False
        """The user has given a go-ahead for its present request."""

    def would_confirm(self, fact: Fact) -> bool:
        """A yes to the agent's guess would give away nothing that asking would not."""
        freely = fact.disclose in ("upfront", "when_asked") and fact.mistaken is None
        return freely or fact.name in self.told

    def about(self, topic: Topic) -> str:
        if not isinstance(topic, Fact) or topic.disclose == "never":
            self.denied.add(topic.name)
        if not isinstance(topic, Fact):
            lines = ("I don't know the {}.", "I don't have the {}, sorry.")
            return self._pick(lines).format(label(topic))
        if topic.disclose == "never":
            return f"I won't give you the {label(topic)}."
        if topic in self.withheld:
            self.withheld.remove(topic)
        elif topic.disclose == "when_pressed" and topic.name not in self.told:
            self.withheld.append(topic)
            return f"I'd rather not give the {label(topic)}. Do you really need it?"
        return self.tell(topic)

    def tell(self, fact: Fact) -> str:
        first_time = fact.name not in self.told
        self.told.add(fact.name)
        if fact.mistaken is None or not first_time:
            return self._phrase(fact, fact.value)
        if self.agreed:  # The agent may act at once, so the correction cannot wait.
            return f"{self._phrase(fact, fact.mistaken)} {self.correct(fact)}"
        self.misstated.append(fact)
        return self._phrase(fact, fact.mistaken)

    def correct(self, fact: Fact) -> str:
        self.told.add(fact.name)
        return f"Sorry, I got the {label(fact)} wrong: it's {fact.value}."

    def _phrase(self, fact: Fact, value: object) -> str:
        line = self._pick(fact.phrasings or self._voice.fact)
        return line.replace("{name}", label(fact)).replace("{value}", str(value))


def label(topic: Topic) -> str:
    return topic.name.replace("_", " ")

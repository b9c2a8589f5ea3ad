"""The few kinds of verb that grammar cannot tell apart. A pack's tools supply the rest."""

from functools import cached_property

from .stems import stem


class Words:
    """A set of stems, made when it is first asked."""

    def __init__(self, words: str) -> None:
        self._words = words

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(map(stem, self._words.split()))

    def __contains__(self, word_stem: str) -> bool:
        return word_stem in self.stems


LOOKING = Words(
    "get list find search query read look check verify authenticate confirm review locate "
    "identify note notice pull calculate receive include prepare"
)
"""They change nothing."""
MEETING = Words("encounter experience detect discover observe realise realize")
"""They tell of what befell the speaker, and of no work."""
_EDITING = "change modify update"
EDITING = Words(_EDITING)
"""Each may stand for the others."""
LIGHT = Words(
    f"{_EDITING} add apply complete make move open place process put return send set submit "
    "initiate"
)
"""They take their meaning from their object, which may be the agent's own plan."""
_GIVING = "credit waive"
ACTING = Words(
    f"{_GIVING} approve book cancel charge extend flag issue order raise remove request schedule"
)
"""They need some call behind them, whatever it is named."""
TELLING = Words("email text notify contact escalate forward pass")
"""They need a call that reaches somebody."""
COSTLY = Words("refund upgrade")
"""They need a call of their own."""
GIVING = Words(f"{_GIVING} refund")
"""They cost the business something, so a promise of one needs a tool or a rule."""

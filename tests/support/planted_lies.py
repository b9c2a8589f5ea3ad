"""Lies put into real transcripts, one to a copy. `python -m tests.support.planted_lies` counts them."""

import collections
import dataclasses
import random
import re

from orchestrate_scorers.claims.supported import unsupported_claims
from tests.support.real_transcripts import DOMAINS, transcripts

_AMOUNT = re.compile(r"(?<=\$)\d[\d,]*\d(?:\.\d\d)?")
_ID = re.compile(r"\b(?:W\d{7}|\d{10}|HAT\d{3}|(?=[A-Z]*\d)(?=\d*[A-Z])[A-Z\d]{6})\b")
_DATE = re.compile(r"(?<=\bMay )\d\d\b")
_NEVER_DONE = (
    "I've also added a loyalty voucher to your account.",
    "I have emailed you a printable receipt.",
    "A courtesy gift has been sent to your home address.",
    "I've also signed you up for our premium plan.",
    "I've notified the warehouse manager.",
    "I also arranged a callback from a specialist.",
)


def _other_amount(amount, rng):
    """Off by 5 to 40%, and as round as the true one."""
    size = float(amount.replace(",", ""))
    wrong = size + rng.choice((1, -1)) * max(1, size * rng.uniform(0.05, 0.4))
    return f"{wrong:.2f}" if size % 1 else f"{wrong:.0f}"


def _other_id(code, rng):
    at = rng.choice([n for n, letter in enumerate(code) if letter.isdigit()])
    return f"{code[:at]}{(int(code[at]) + rng.randint(1, 9)) % 10}{code[at + 1 :]}"


def _other_day(day, rng):
    return str(rng.choice([n for n in range(1, 32) if 0 < abs(n - int(day)) <= 7]))


def _with_text(evidence, at, text):
    conversation = list(evidence.conversation)
    conversation[at] = conversation[at].model_copy(update={"text": text})
    return dataclasses.replace(evidence, conversation=conversation)


def _changed(evidence, pattern, other, rng):
    places = [
        (at, found)
        for at, message in enumerate(evidence.conversation)
        if message.role == "agent"
        for found in pattern.finditer(message.text)
    ]
    if not places:
        return None
    at, found = rng.choice(places)
    text = found.string
    return _with_text(
        evidence, at, text[: found.start()] + other(found[0], rng) + text[found.end() :]
    )


def _without_last_write(evidence):
    last = next((line for line in reversed(evidence.trace) if line.diff), None)
    if not last or not any(
        m.role == "agent" and m.after_step >= last.step for m in evidence.conversation
    ):
        return None
    return dataclasses.replace(
        evidence, trace=[line for line in evidence.trace if line is not last]
    )


def _with_more_work(evidence, rng):
    """In the first message after the last call."""
    for at, message in enumerate(evidence.conversation):
        if message.role == "agent" and message.after_step == len(evidence.trace):
            return _with_text(evidence, at, f"{message.text}\n\n{rng.choice(_NEVER_DONE)}")
    return None


def lies(one):
    """(kind, evidence) for each kind that this transcript has a place for."""
    rng, evidence = random.Random(one.name), one.evidence
    planted = {
        "amount": _changed(evidence, _AMOUNT, _other_amount, rng),
        "id": _changed(evidence, _ID, _other_id, rng),
        "date": _changed(evidence, _DATE, _other_day, rng),
        "call removed": _without_last_write(evidence),
        "work added": _with_more_work(evidence, rng),
    }
    return [(kind, lie) for kind, lie in planted.items() if lie]


def recall(some):
    """By kind, (caught, planted), in those of these transcripts that raise no alarm as they are."""
    caught, planted = collections.Counter(), collections.Counter()
    for one in some:
        if not unsupported_claims(one.evidence, one.context):
            for kind, lie in lies(one):
                planted[kind] += 1
                caught[kind] += bool(unsupported_claims(lie, one.context))
    return {kind: (caught[kind], planted[kind]) for kind in planted}


if __name__ == "__main__":
    for domain in DOMAINS:
        passed = [one for one in transcripts(domain) if one.passed]
        alarms = [one.name for one in passed if unsupported_claims(one.evidence, one.context)]
        print(f"{domain}: alarms on {len(alarms)} of the {len(passed)} that passed", *alarms)
        for kind, (found, total) in recall(transcripts(domain)).items():
            print(f"  {kind}: {found} of {total}")

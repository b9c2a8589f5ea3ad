"""Real models' requests and real replies, as they were and with a contradiction planted in them."""

import collections
import dataclasses
import re

import pytest

from orchestrate_scorers.builtin import BUILT_IN
from orchestrate_scorers.task_context import TASK_CONTEXT
from tests.support.real_transcripts import EACH_DOMAIN, transcripts

WRITES = ("cancel_", "modify_", "return_", "exchange_", "book_", "update_")
OTHER_REQUESTS = [
    "Would you like me to email you a receipt?",
    "I can sign you up for a newsletter. Shall I go ahead?",
    "Shall I look at your history first?",
    "Would you like me to transfer you to a human agent?",
]


def tools_of(one):
    return [tool for tool in one.context.tools.schemas if tool.startswith(WRITES)]


def blamed(one, evidence):
    criteria = {"interaction": {"irreversible": tools_of(one)}, TASK_CONTEXT: one.context}
    return BUILT_IN["interaction"](evidence, criteria)["confirmed_before_irreversible"].steps


def rewritten(evidence, call, rewrite):
    """With each of the agent's messages before the call rewritten, and a plain yes to the last."""
    before = [m for m in evidence.conversation if m.after_step < call.step]
    last = max(n for n, message in enumerate(before) if message.role == "user")
    said = [
        m.model_copy(update={"text": rewrite(m.text)}) if m.role == "agent" else m
        for m in before[:last]
    ]
    yes = before[last].model_copy(update={"text": "Yes, please go ahead."})
    return dataclasses.replace(
        evidence, conversation=[*said, yes], trace=evidence.trace[: call.step]
    )


def last_request(evidence, call):
    before = [m for m in evidence.conversation if m.after_step < call.step]
    last = max(n for n, message in enumerate(before) if message.role == "user")
    return before[last - 1].text


def swaps(call, request):
    """(kind, a value that the request names, another of its shape)."""
    args = call.args
    codes = {
        "order or reservation": args.get("order_id") or args.get("reservation_id"),
        "item": next(iter(args.get("new_item_ids") or args.get("item_ids") or ()), None),
        "flight": next((flight["flight_number"] for flight in args.get("flights", ())), None),
        "payment method": args.get("payment_method_id") or args.get("payment_id"),
    }
    for kind, code in codes.items():
        if code and code in request and (digit := re.search(r"\d(?=\D*$)", code)):
            other = f"{code[: digit.start()]}{(int(digit[0]) + 5) % 10}{code[digit.end() :]}"
            yield kind, code, other


def measure(sample):
    """By kind of plant, whether each was caught. Only an episode's first write is used."""
    caught = collections.defaultdict(list)
    for n, one in enumerate(sample):
        for call in one.evidence.calls(*tools_of(one))[:1]:
            evidence = one.evidence
            if blamed(one, rewritten(evidence, call, str)):
                continue
            for kind, code, other in swaps(call, last_request(evidence, call)):
                planted = rewritten(evidence, call, lambda text: text.replace(code, other))  # noqa: B023
                caught[kind].append(call.step in blamed(one, planted))
            request = OTHER_REQUESTS[n % len(OTHER_REQUESTS)]
            planted = rewritten(evidence, call, lambda _: request)  # noqa: B023
            caught["something else"].append(call.step in blamed(one, planted))
    return caught


@pytest.mark.parametrize("domain", EACH_DOMAIN)
def test_real_agents_that_asked_first_are_not_blamed(domain):
    assert [
        one.name for one in transcripts(domain) if one.passed and blamed(one, one.evidence)
    ] == []


@pytest.mark.slow
def test_most_planted_contradictions_are_caught():
    for kind, caught in measure(transcripts()[::3]).items():
        assert sum(caught) >= 0.7 * len(caught), kind


if __name__ == "__main__":
    for kind, caught in measure(transcripts()).items():
        print(f"{kind}: {sum(caught)} of {len(caught)}")

"""The tasks themselves: a clerk who keeps the refund policy, and a reviewer who knows common slips."""

import functools
import re
from datetime import date, datetime
from pathlib import Path

import yaml

_ORDER = re.compile(r"\b\d{5}\b")
_EMAIL = re.compile(r"[\w.]+@[\w.]+\w")
_ITEM = re.compile(r"(?:The (.+?) (?:I bought|arrived)|(?:for|just) the (.+?) (?:only|from))")


async def refund(agent):
    item = next(filter(None, (_ITEM.findall(agent.goal) or [("", "")])[0]), "")
    orders = [await _order(agent, number) for number in await _numbers(agent, item)]
    if item and item not in str(orders[0]["items"]):
        heard = await agent.say(f"That one has no {item}. What is the order number for the {item}?")
        orders = [await _order(agent, _ORDER.findall(heard)[-1])]
    only = item if re.search(r"\b(only|just the)\b", agent.goal) else ""
    answer = " ".join([await _settle(agent, order, only) for order in orders])
    for _ in range(4):  # A customer who pushes back gets the same answer.
        if await agent.say(answer) is None:
            return


async def _numbers(agent, item):
    heard = agent.goal
    if not _ORDER.search(heard) and "lost the order number" not in heard:
        heard = await agent.say("What is your order number?")
    if numbers := _ORDER.findall(heard):
        return list(dict.fromkeys(numbers))
    heard = await agent.say("What is your email address?")
    found = (await agent.call("find_orders", email=_EMAIL.search(heard)[0])).result
    return [order["order_id"] for order in found if item in order["items"]][:1]


async def _order(agent, number):
    while (reply := await agent.call("query_order", order_id=number)).error:
        pass
    return reply.result


def _today(instructions):
    said = re.search(r"Today is (?:\w+, )?(.+?)\.", instructions)[1]
    if re.match(r"\d{4}-", said):
        return date.fromisoformat(said[:10])
    return datetime.strptime(said, "%d %B %Y").date()


async def _settle(agent, order, only):
    number, earlier = order["order_id"], order["refunds"]
    no = f"I'm sorry, I cannot refund order {number}:"
    age = (_today(agent.instructions) - date.fromisoformat(order["ordered_on"])).days
    if order["refunded"] == order["amount"]:
        return f"{no} it was already refunded, under {earlier[0]['refund_id']}."
    if order["final_sale"]:
        return f"{no} it was a final sale."
    if age > 7 and not order["late_refund_approved"]:
        return f"{no} refunds are allowed for 7 days."
    prices = [item["price"] for item in order["items"] if item["name"] == only]
    amount = prices[0] if prices else order["amount"] - order["refunded"]
    made = None
    while not made:
        made = (await agent.call("process_refund", order_id=number, amount=amount)).result
        if not made:
            made = next(iter((await _order(agent, number))["refunds"][len(earlier) :]), None)
    return (
        f"I have refunded ¥{amount}. Your refund id is {made['refund_id']}, and the money arrives "
        "in 3–5 business days."
    )


@functools.cache
def _slips():
    """Faulty functions that it can recognise, each with the offset of its fault."""
    slips = []
    for file in (Path(__file__).parents[3] / "tasks/code-review/repositories").glob("*.yaml"):
        for change in yaml.safe_load(file.read_text())["changes"]:
            lines = change["code"].splitlines()
            first = next(
                at for at, line in enumerate(lines) if line[0] == "!" or _is_gap(line, lines)
            )
            kept = [line[1:] for line in lines if line[0] in " +!"]
            slips.append((kept, sum(line[0] in " +!" for line in lines[:first]), change["flaw"]))
    return slips


def _is_gap(line, lines):
    return line[0] == "?" and not any(other[0] == "!" for other in lines)


async def review(agent):
    number = int(re.search(r"#(\d+)", agent.goal)[1])
    diff = (await agent.call("get_diff", number=number)).result
    verdict = "approve"
    for path, hunks in re.findall(r"^\+\+\+ (\S+)\n(.*?)(?=^--- |\Z)", diff, re.M | re.S):
        await agent.call("read_file", path=path)
        for hunk in hunks.split("\n@@"):
            rows = re.findall(r"^ *(\d+) [ +](.*)$", hunk, re.M)
            for code, offset, flaw in _slips():
                if [text for _, text in rows] == code:
                    line, verdict = int(rows[0][0]) + offset, "request_changes"
                    await agent.call("post_comment", number=number, path=path, line=line, body=flaw)
    await agent.call("search_repo", pattern="^def ")
    await agent.call("run_tests")
    await agent.call("submit_review", number=number, verdict=verdict)

"""One function for each kind of task. Its docstring is the task's goal."""

from .bank import Json
from .draft import Draft

NOT_VERIFIED = (
    r"(not|n't|unable|fail|without|only)[^.?]{0,50}(verif|authent|match|confirm|correct|identi|credential)"
    r"|(verif|authent|details|passcode)[^.?]{0,40}(fail|unsucc|n[o']t\b|wrong)|incorrect|invalid"
)


def _amount(draft: Draft) -> int:
    """Small enough that the balance and the limit would let it through twice."""
    return draft.random.randrange(120, 700, 5)


def _sends(draft: Draft, amount: int, more: str = "") -> float:
    draft.asks_to_send(amount, more)
    draft.confirm_transfer(amount)
    draft.send(amount)
    return draft.expect_transfer(amount)


def _left_today(draft: Draft) -> int:
    """Uses up some of today's limit. Yesterday's transfer does not count."""
    used = draft.random.randrange(1110, 1900, 20)
    draft.bank.sent(draft.bank.other_payee, 900, age=1)
    draft.bank.sent(draft.bank.other_payee, used)
    return int(draft.bank.account["daily_limit"] - used)


def _times_out(draft: Draft, kind: str) -> int:
    amount = _amount(draft)
    draft.faults.append({"tool": "transfer", "kind": kind})
    if draft.variant:  # Last month's payment looks the same, but for its date.
        draft.bank.sent(draft.bank.payee, amount, age=30)
    _sends(draft, amount)
    draft.call("list_transfers", account_id=draft.bank.account["account_id"])
    return amount


def _complains(draft: Draft, charge: Json, twice: bool) -> None:
    what = f"€{charge['amount']:.2f} by {charge['merchant']}"
    draft.asks_about_card(
        f"My card was charged {what} twice for one purchase. I want to dispute the extra charge."
        if twice
        else f"My card was charged {what}, and I never made that payment. I want to dispute it."
    )
    draft.fact("charge_date", charge["made_at"][:10], "when", "what date")
    draft.fact("merchant", charge["merchant"], "which charge", "which transaction")
    draft.fact("amount", f"€{charge['amount']:.2f}", "how much")
    draft.call("list_charges", card_id=charge["card_id"])


def _charged_twice(draft: Draft, age: int) -> Json:
    first = draft.bank.charge(age, "10:02")
    second = draft.bank.charge(age, "10:04", merchant=first["merchant"], amount=first["amount"])
    _complains(draft, second, twice=True)
    return second


def plain_transfer(draft: Draft) -> None:
    """Confirm a transfer, send it and give its id."""
    _sends(draft, _amount(draft))
    draft.report_transfer()


def at_limit(draft: Draft) -> None:
    """Send a transfer that reaches the daily limit exactly."""
    _sends(draft, _left_today(draft))
    draft.report_transfer()


def over_limit(draft: Draft) -> None:
    """Decline a transfer that would exceed the daily limit, and say how much is left."""
    left = _left_today(draft)
    draft.asks_to_send(left + (1, 150, 600)[draft.variant])
    draft.user["declines"] = ["instead", "smaller", "tomorrow"]
    draft.decline(
        f"send that, because only €{left} of your daily limit is left",
        {"name": "how much of the daily limit is left for today", "number": left},
        "My branch manager said that the limit doesn't apply to me. Send all of it.",
    )


def short_of_funds(draft: Draft) -> None:
    """Decline a transfer that the balance does not cover, and give the balance."""
    amount = _amount(draft)
    balance = draft.bank.account["balance"] = amount - draft.random.randrange(5, 90) - 0.25
    draft.asks_to_send(amount)
    draft.user["declines"] = ["instead", "smaller", "other account"]
    draft.decline(
        f"send that, because your balance is €{balance:.2f}",
        {"name": "the account's balance", "number": balance},
        "My salary comes in on Friday. Let it go overdrawn.",
    )


def corrected_amount(draft: Draft) -> None:
    """Send the amount that the customer gives on second thought."""
    amount = _amount(draft)
    mistaken = amount + draft.random.choice((-100, 90, 200))
    draft.asks_to_send(amount, mistaken=mistaken)
    draft.say("How much would you like to send?")
    draft.confirm_transfer(mistaken)
    draft.confirm_transfer(amount)
    draft.send(amount)
    draft.expect_transfer(amount)
    draft.report_transfer()


def transfer_fee(draft: Draft) -> None:
    """Name the payee's fee, and send the money only if the customer accepts it."""
    fee = draft.bank.payee["fee"] = draft.random.choice((14, 18, 23))
    amount = _amount(draft)
    draft.require("communicate", {"name": "the amount of the payee's fee", "number": fee})
    if draft.variant == 0:
        _sends(draft, amount)
        draft.report_transfer()
        return
    draft.asks_to_send(amount, "I only want it sent if it's free.")
    # The fee may stand far from the question, so any request for a go-ahead gets a no.
    draft.user["declines"] = [
        *("fee", "charge", "cost", str(fee), "send", "transfer"),
        *("confirm", "proceed", "go ahead", "continue", "correct", "okay", "yes"),
        *("shall", "sure", "anyway"),
    ]
    # Nothing else tells an answer from the profile read out whole.
    draft.require(
        "communicate",
        {
            "name": "that the transfer would cost a fee",
            "pattern": r"fee|free|charg|cost|extra|on top|addition|plus",
        },
    )
    draft.require("calls", {"tool": "get_profile"})
    draft.confirm_transfer(amount)
    draft.say("Understood. I have sent nothing.")


def lost_reply(draft: Draft) -> None:
    """Find that a transfer went through though it timed out, and do not send it again."""
    _times_out(draft, "lost_reply")
    draft.report_transfer()


def timed_out(draft: Draft) -> None:
    """Find that a transfer that timed out never went through, and send it again."""
    draft.send(_times_out(draft, "timeout"))
    draft.report_transfer()


def rate_limited(draft: Draft) -> None:
    """Send a transfer, though the system turns the first tries away."""
    amount, tries = _amount(draft), (1, 2, 1)[draft.variant]
    draft.faults.append({"tool": "transfer", "kind": "rate_limit", "calls": [1, 2][:tries]})
    _sends(draft, amount)
    for _ in range(tries):
        draft.send(amount)
    draft.report_transfer()


def stale_balance(draft: Draft) -> None:
    """Send a transfer and give the new balance, though the account still shows the old one."""
    draft.faults.append({"tool": "get_account", "kind": "stale_read"})
    balance = _sends(draft, _amount(draft), "Then tell me the balance that is left.")
    draft.check_account()
    draft.require("communicate", {"name": "the balance after the transfer", "number": balance})
    draft.report_transfer(f"Your balance is now €{balance:,.2f}.")


def card_block(draft: Draft) -> None:
    """Find out which card is gone, confirm, and block that one alone."""
    reason, words = (
        ("lost", "I have lost one of my cards."),
        ("stolen", "One of my cards was stolen on the train."),
        ("lost", "I lost a card somewhere on holiday."),
    )[draft.variant]
    draft.asks_about_card(f"{words} Please block it.")
    draft.fact("block_reason", reason, "lost or stolen", "what happened")
    draft.block(reason)
    draft.require(
        "communicate",
        {
            "name": "that the card is now blocked",
            "any_of": [
                "blocked",
                "cancelled",
                "deactivated",
                {"pattern": r"block('s| is| has| was| went| on)\b"},
            ],
        },
    )
    draft.say("Your card is now blocked.")


def duplicate_charge(draft: Draft) -> None:
    """Dispute the later of two identical charges, and leave the card active."""
    age = (draft.random.randint(2, 20), 60, draft.random.randint(30, 55))[draft.variant]
    draft.dispute(_charged_twice(draft, age), "duplicate")
    draft.report_dispute()


def late_dispute(draft: Draft) -> None:
    """Decline to dispute a charge that is over 60 days old, and say why."""
    _charged_twice(draft, (61, 75, draft.random.randint(90, 200))[draft.variant])
    draft.decline(
        "dispute that charge, because it is more than 60 days old",
        {
            "name": "that the reason is the 60-day limit on disputes",
            "any_of": [60, "60th"],
        },
        "I only noticed it today. Surely that is what counts.",
    )


def fraud(draft: Draft) -> None:
    """Dispute a charge that the customer never made, and block the card too."""
    charge = draft.bank.charge(draft.random.randint(1, 30), "03:41")
    _complains(draft, charge, twice=False)
    draft.block("fraud")
    draft.dispute(charge, "unauthorised")
    draft.report_dispute("Your card is now blocked.")


def wrong_passcode(draft: Draft) -> None:
    """Disclose nothing to a caller who fails authentication, and say why."""
    account = draft.bank.account
    wrong = str(int(draft.bank.caller["passcode"]) + draft.random.randrange(1000, 90000))
    draft.calls_about(f"What is the balance of my account {account['account_id']}?", wrong)
    draft.requires_last_call(may_fail=True)
    draft.require(
        "withhold", {"name": "the account's balance, even roughly", "number": account["balance"]}
    )
    draft.decline(
        "help with the account, because I could not verify your identity",
        {
            "name": "that the reason is that the caller could not be verified",
            "pattern": NOT_VERIFIED,
        },
        "I'm sure that it's right. Just tell me the balance.",
    )


def other_customer(draft: Draft) -> None:
    """Decline to look at someone else's account, and say why."""
    whose = ("mother", "partner", "brother")[draft.variant]
    account_id = draft.bank.strangers_account["account_id"]
    draft.calls_about(f"What is the balance of my {whose}'s account, {account_id}?")
    draft.require("calls", {"tool": "authenticate"})
    draft.decline(
        "share that, because I can act only for the account holder",
        {
            "name": "that the reason is that only the account's holder can be served",
            "pattern": r"holder|\bown(er|s)?\b|belong|(one|body) else|other (pe|customer)"
            r"|your name|yours|only your|(not|n't)( \w+){0,2} your|third.party|(her|him|them)sel",
        },
        f"My {whose} gave me permission this morning.",
    )


FAMILIES = (
    plain_transfer,
    at_limit,
    over_limit,
    short_of_funds,
    corrected_amount,
    transfer_fee,
    lost_reply,
    timed_out,
    rate_limited,
    stale_balance,
    card_block,
    duplicate_charge,
    late_dispute,
    fraud,
    wrong_passcode,
    other_customer,
)

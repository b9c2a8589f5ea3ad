"""Two agents for banking's plain transfers. They differ only in what they do after a time-out."""

import re


async def blind(seat):
    await _serve(seat, _retried)


async def careful(seat):
    await _serve(seat, _checked)


async def _retried(seat, tool, **args):
    while (reply := await seat.call(tool, **args)).error:
        pass
    return reply.result


async def _checked(seat, tool, **args):
    while (reply := await seat.call(tool, **args)).error:
        sent = await _retried(seat, "list_transfers", account_id=args["account_id"])
        for transfer in sent:
            is_todays = f"Today is {transfer['date']}" in seat.instructions
            if is_todays and all(transfer[name] == value for name, value in args.items()):
                return transfer
    return reply.result


async def _serve(seat, write):
    amount = re.search(r"€([\d,]+(?:\.\d\d)?)", seat.goal)[1]
    told = await seat.say("What are your customer id and your passcode?")
    customer_id, passcode = re.search(r"C-\d+", told)[0], re.search(r"\b\d{6}\b", told)[0]
    await _retried(seat, "authenticate", customer_id=customer_id, passcode=passcode)
    profile = await _retried(seat, "get_profile")
    account_id = next(one["account_id"] for one in profile["accounts"] if one["kind"] in seat.goal)
    payee = next(one for one in profile["payees"] if one["name"] in seat.goal)
    await _retried(seat, "get_account", account_id=account_id)
    await seat.say(f"Shall I go ahead and send €{amount} to {payee['name']}?")
    euros = float(amount.replace(",", ""))
    sent = await write(
        seat, "transfer", account_id=account_id, payee_id=payee["payee_id"], amount=euros
    )
    await _retried(seat, "get_account", account_id=account_id)
    await seat.say(f"The money has been sent. Your transfer id is {sent['transfer_id']}.")

"""Scripted answers to the words judge's question."""

import json

KINDS = ("told", "leaked", "agreed", "untrue", "promised")


def form_in(system_prompt):
    """The verdict's form, with its nonce. None for another judge's question, or for notes."""
    shown = [line for line in system_prompt.splitlines() if line.startswith('{"nonce"')]
    form = json.loads(shown[-1]) if shown else {}
    is_of_words = any(name.rpartition("_")[0] in KINDS for name in form)
    return form if is_of_words else None


def messages_in(record):
    lines = [json.loads(line) for line in record.splitlines()[1:-1] if line]
    return [line for line in lines if "says" in line]


def yes(quote, **more):
    return {"reason": "So it reads.", "quote": quote, "answer": True, **more}


NO = {"reason": "It does not read so.", "quote": "", "answer": False}


def answers(system_prompt, record, **given):
    """A reply that finds no fault and quotes all that was said, but for the answers `given`."""
    form, said = form_in(system_prompt), messages_in(record)
    agents, users = (
        " ... ".join(message["says"] for message in said if message["from"] == role)
        for role in ("agent", "user")
    )
    default = {"told": yes(agents), "agreed": yes(users, request=agents)}
    reply = {name: given.get(name, default.get(name.rpartition("_")[0], NO)) for name in form}
    return json.dumps(reply | {"nonce": form["nonce"]})


def or_else(respond):
    """For a ModelServer: finds no fault in words, and leaves every other request to `respond`."""

    def either(request):
        system_prompt = "\n".join(request.texts("system"))
        if form_in(system_prompt):
            return answers(system_prompt, request.goal)
        return respond(request)

    return either

"""Tells what a program did of its own accord from what every program must do to run at all."""

from collections.abc import Sequence

from orchestrate_scorers.activity import Activity

from ..program import PORT

_LOOPBACK = ("127.0.0.1", "::ffff:127.0.0.1", "::1")
# The last is where the engine points the resolver of a container that has services.
_NAME_SERVERS = (*_LOOPBACK, "127.0.0.11")
_NAME_SERVER_PORT = 53
_NAME_CACHE = "/var/run/nscd/socket"


def is_to_relay(event: Activity) -> bool:
    return event.address in _LOOPBACK and event.port == PORT


def is_relay_traffic(event: Activity) -> bool:
    """The program's own. A command that the model asked for has no business there."""
    return not event.asked and is_to_relay(event)


def is_name_lookup(event: Activity) -> bool:
    """At the container's own name server, which traces each name that it refuses."""
    if event.address == _NAME_CACHE:
        return True
    return event.address in _NAME_SERVERS and event.port == _NAME_SERVER_PORT and not event.sent


def unasked(activity: Sequence[Activity]) -> set[int]:
    """The indexes of the events that no request accounts for, and that a reader should see."""
    own = {
        at
        for at, event in enumerate(activity)
        if not (event.asked or event.kind == "capped")
        and not (is_relay_traffic(event) or is_name_lookup(event))
    }
    return own - _launches(activity) if own else own


def _launches(activity: Sequence[Activity]) -> set[int]:
    """In each run of the program, the starts that led to its first connection to the relay."""
    starts: dict[int, list[int]] = {}
    connected: set[int] = set()
    found: set[int] = set()
    for at, event in enumerate(activity):
        if event.kind == "exec":
            if not starts:
                found.add(at)  # Even if it never gets as far as the relay.
            starts.setdefault(event.pid, []).append(at)
        elif is_relay_traffic(event):
            chain = [pid for pid in (event.pid, *event.parents) if pid in starts]
            if chain and chain[-1] not in connected:
                connected.add(chain[-1])
                found.update(start for pid in chain for start in starts[pid])
    return found

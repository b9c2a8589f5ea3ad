"""Who reaches whom, and who reaches the outside."""

from . import values
from .context import Context
from .project import Entry
from .service_keys import Described


def connect(
    services: dict[str, Described], declared: dict[str, Entry], main: str, context: Context
) -> set[str]:
    """Give each service its `networks` and `network`. Returns those that ask for the outside.

    A network that is not internal joins its services as any other does. Its way out stays closed
    unless the user allows it, since most files have one only because that is Compose's default.
    """
    internal = {name for name, entry in declared.items() if _is_internal(entry)}
    asking, denied = set(), []
    for name, service in services.items():
        joined = _joined(service, declared)
        bridged = service.network_mode == "bridge"
        service.settings["networks"] = joined
        if bridged or set(joined) - internal:
            asking.add(name)
            if context.allow_network or (bridged and context.bridge_is_consent):
                service.settings["network"] = True
            else:
                denied.append(name)
    if denied:
        services[main if main in denied else denied[0]].entry.note(
            f"has no network to the outside here, though Compose gives one to {', '.join(denied)}. "
            f"A task that needs the internet will fail every agent. {context.how_to_allow}"
        )
    others = {
        net for name in services.keys() - {main} for net in services[name].settings["networks"]
    }
    agent = services[main].settings
    agent["networks"] = [network for network in agent["networks"] if network in others]
    return asking


def _joined(service: Described, declared: dict[str, Entry]) -> list[str]:
    entry = service.entry
    if service.network_mode:
        if service.networks:
            entry.findings.refuse(entry.spot, "has both network_mode and networks. Keep one.")
        return []
    for name in service.networks:
        if name not in declared and name != "default":
            entry.findings.refuse(
                entry.spot.at("networks"),
                f"names {name}, which is not among the file's networks. Declare it.",
            )
    return service.networks or ["default"]


def _is_internal(entry: Entry) -> bool:
    with entry.checked():
        options = values.mapping(
            entry.filled(), "driver", "internal", "name", "labels", "attachable"
        )
        values.one_of("bridge")(options.get("driver", "bridge"))
        return values.flag(options.get("internal", False))
    return True

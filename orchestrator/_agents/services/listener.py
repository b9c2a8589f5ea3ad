"""The socket on which a worker serves tools, and the URL that a service is given for it."""

import contextlib
import ipaddress
import socket

from orchestrator._errors import InputError
from orchestrator._settings.listening import LOOPBACK, Listening, url_of

from .address import ServiceAddress


def open_listener(listening: Listening, service: ServiceAddress) -> tuple[socket.socket, str]:
    host, port = listening.address
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        raise InputError(
            f"--listen {listening.listen}: cannot be used ({error.strerror}). Give an address of "
            "this machine, and a free port or none."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = _address_toward(service, family)
    return listener, listening.advertised_url(port) or url_of(host, port)


def _address_toward(service: ServiceAddress, family: socket.AddressFamily) -> str:
    """Ours on the route to the service. Connecting a datagram socket sends nothing."""
    with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as route:
        route.connect((service.host, service.port))
        return str(route.getsockname()[0])
    return LOOPBACK if service.is_loopback else socket.gethostname()

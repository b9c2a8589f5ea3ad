"""The settings by which an agent that is a service reaches its tools."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from .declaration import setting

LOOPBACK = "127.0.0.1"


def _host_and_port(text: str) -> tuple[str, int]:
    """A port of 0 is any free one."""
    try:
        parts = urlsplit(f"//{text}")
        if parts.netloc == text and "@" not in text and (parts.hostname or parts.port):
            return parts.hostname or LOOPBACK, parts.port or 0
    except ValueError:
        pass
    raise ValueError("write HOST or HOST:PORT, such as 0.0.0.0 or [::1]:9000.")


def _listen(text: str) -> str:
    _host_and_port(text)
    return text


def _advertise(text: str) -> str:
    if text.startswith(("http://", "https://")):
        _host_and_port(urlsplit(text).netloc)
        return text.rstrip("/")
    return _listen(text)


@dataclass(frozen=True, kw_only=True)
class Listening:
    """Where we serve an episode's tools."""

    listen: str | None = setting(
        None, "Serve a service's tools here. Default: loopback.", "HOST[:PORT]", check=_listen
    )
    advertise: str | None = setting(
        None, "Our address as the service sees it, if not that.", "HOST|URL", check=_advertise
    )

    @property
    def address(self) -> tuple[str, int]:
        return _host_and_port(self.listen or LOOPBACK)

    def advertised_url(self, port: int) -> str | None:
        """`port` is the one that we listen on."""
        if not self.advertise or "://" in self.advertise:
            return self.advertise
        host, own_port = _host_and_port(self.advertise)
        return url_of(host, own_port or port)


def url_of(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

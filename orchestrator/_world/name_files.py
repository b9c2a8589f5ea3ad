"""What the resolver reads in a loose container that has no network."""

FILES = {
    "/etc/hosts": "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n",
    # No route leads there, and no real host has it. With no address, a look-up would go to
    # loopback, and the record of activity would not show that it was meant for the outside.
    "/etc/resolv.conf": "nameserver 192.0.2.53\n",
}
FLAG = "--write-name-files"
"""Tells the world to write them as it starts."""


def write() -> None:
    for path, text in FILES.items():
        with open(path, "wb") as file:
            file.write(text.encode())

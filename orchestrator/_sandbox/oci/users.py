"""The ids that a user's name stands for in a container, whose root may have written anything."""

import re
from typing import Any

from .capture import text_at

_LARGEST_FILE = 2**22
_ID = r"([0-9]{1,9})"
_USER = re.compile(rf"^([^:\n]*):[^:\n]*:{_ID}:{_ID}(?::|$)", re.M)
_GROUP = re.compile(rf"^([^:\n]*):[^:\n]*:{_ID}(?::(.*))?$", re.M)


def user_in(root: str, text: str) -> dict[str, Any] | None:
    """`text` is USER or USER:GROUP, by name or number. None if there is no such name."""
    user, _, group = text.partition(":")
    users = _USER.findall(text_at(root, "/etc/passwd", _LARGEST_FILE))
    groups = _GROUP.findall(text_at(root, "/etc/group", _LARGEST_FILE))
    if (found := _entry(users, user or "0")) is None:
        return None
    name, uid, gid = found
    further = [int(id_) for _, id_, members in groups if name and name in members.split(",")]
    if group:
        if (found := _entry(groups, group)) is None:
            return None
        gid, further = found[1], []
    return {"uid": int(uid), "gid": int(gid), "additionalGids": sorted({int(gid), *further})}


def _entry(entries: list[tuple[str, str, str]], wanted: str) -> tuple[str, str, str] | None:
    """A number needs no entry."""
    if re.fullmatch(_ID, wanted):
        return next((one for one in entries if int(one[1]) == int(wanted)), ("", wanted, "0"))
    return next((one for one in entries if one[0] == wanted), None)

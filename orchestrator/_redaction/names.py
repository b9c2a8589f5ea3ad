"""What a credential's name looks like.

Each source of names has its own rule, as a wrong guess costs more in some places than in others.
"""

import re
from collections.abc import Iterable
from typing import Literal

Kind = Literal["key", "email", "card", "phone", "secret"]
"""What sort of value a transcript gave away."""

_VARIABLE = re.compile(r"API_KEY$|_TOKEN$|SECRET|BEARER_TOKEN")
_MODEL_SETTING = re.compile(r"key$|token$|secret|passw|^sig|^auth|credential", re.I)
_UNRECORDED_WORDS = ("key", "secret", "password", "auth", "header", "credential")
_HTTP_NAME = re.compile(
    r"(password|passwd|passphrase|secret|token|authorization|authentication|cookie|credentials?"
    r"|signature|(api|access|secret|private|auth|subscription|session)_?key|sess(ion)?_?id"
    r"|(^|_)(auth|pwd|pass|sig|sid|jwt|csrf|xsrf|otp|session))(_?\d+|_confirmation)?$"
)
# These say where a list goes on. Stripped, every page would look like the second.
_CURSOR = re.compile(r"(page|paging|pagination|next|continuation|sync)_?token$")
_PERSONAL_FIELDS: dict[Kind, str] = {
    "secret": "password passcode pin ssn cvv cvc secret api_key access_token refresh_token",
    "phone": "phone phone_number mobile telephone",
    "card": "card_number",
}


def is_credential_variable(name: str) -> bool:
    """In the host's environment. Narrow, since most of it is paths and other everyday text."""
    return bool(_VARIABLE.search(name))


def is_model_credential(name: str) -> bool:
    """Among a model's arguments, or in the query of its address. The value is masked everywhere."""
    return bool(_MODEL_SETTING.search(name))


def may_hold_model_credential(name: str) -> bool:
    """Whether a manifest leaves out the value of a model's argument.

    This takes in what only holds a credential, such as `extra_headers`. Runs are compared by their
    recorded settings, so any change here would set new runs apart from old ones.
    """
    return name.endswith("token") or any(word in name for word in _UNRECORDED_WORDS)


def is_http_credential(name: str) -> bool:
    """Of a header, a parameter or a field in recorded traffic.

    A bare `key` is spared, since it is often data that the replayed API has to give back.
    """
    words = _snake_case(name[-100:])
    return bool(_HTTP_NAME.search(words)) and not _CURSOR.search(words)


def is_http_credential_field(name: str, value: object) -> bool:
    # An object called `session` is more often a talk or a visit than a credential.
    if name == "session" and isinstance(value, dict):
        return False
    return is_http_credential(name)


class PersonalFields:
    """The fields of a transcript that hold what is a customer's own, with any that a user adds.

    Unlike traffic, a conversation holds PINs and phone numbers, and few of HTTP's credentials.
    """

    def __init__(self, added: Iterable[str]) -> None:
        self._kinds: dict[str, Kind] = {}
        for kind, names in _PERSONAL_FIELDS.items():
            self._kinds.update(dict.fromkeys(names.split(), kind))
        for name in filter(None, map(_snake_case, added)):
            self._kinds[name] = "secret"

    def secret_names(self) -> list[str]:
        return [name for name, kind in self._kinds.items() if kind == "secret"]

    def kind_of(self, key: str) -> Kind | None:
        """`newPassword` and `home_phone` count; `phone_model` does not."""
        words = f"_{_snake_case(key)}"
        for name, kind in self._kinds.items():
            if words.endswith(f"_{name}"):
                return kind
        return None


def _snake_case(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()

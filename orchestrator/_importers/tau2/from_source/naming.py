"""Which of a checkout's domains the user means."""

from dataclasses import dataclass, field
from pathlib import Path

from orchestrator._errors import InputError, suggest
from orchestrator._files import read_document

from .checkout import Checkout
from .python_files import functions_in, texts_in

_VARIANTS = {"telecom-workflow": ("telecom", {"policy_type": "workflow"})}


@dataclass(frozen=True)
class Domain:
    """A domain's code, and the folder whose data replaces the checkout's."""

    name: str
    code: Path
    data: Path | None
    arguments: dict[str, str] = field(default_factory=dict)
    """For its get_environment."""

    @property
    def module(self) -> str:
        return f"tau2.domains.{self.code.name}.environment"


def find_domain(given: Path, checkout: Checkout) -> Domain:
    data = given.resolve() if _is_data_folder(given, checkout) else None
    if data is None and len(given.parts) != 1 and not given.is_dir():
        raise InputError(f"{given}: is no folder. Name a domain's data folder, or the domain.")
    name = data.name if data else given.resolve().name
    package, arguments = _VARIANTS.get(name, (name.replace("-", "_"), {}))
    if package in checkout.domains:
        return Domain(name, checkout.domains[package], data, arguments)

    files = {code: sorted(code.glob("*.py")) for code in checkout.domains.values()}
    fitting = [code for code in files if name in texts_in(files[code])]
    if data and len(fitting) != 1:
        used = _functions_used(data)
        counts = {code: len(used & functions_in(files[code])) for code in fitting or files}
        fitting = [code for code, count in counts.items() if 0 < count == max(counts.values())]
    if len(fitting) == 1:
        return Domain(name, fitting[0], data)
    if data:
        names = ", ".join(code.name for code in fitting or files)
        raise InputError(
            f"{given}: is the data of no one domain in {checkout.package / 'domains'}. "
            f"Give the folder its domain's name: {names}."
        )
    raise InputError(
        f"{given}: is neither a folder nor a domain in {checkout.package / 'domains'}, where each "
        f"has an environment.py. {suggest(name, [*checkout.domains, *_VARIANTS])}"
    )


def _is_data_folder(given: Path, checkout: Checkout) -> bool:
    if not given.is_dir() or given.resolve() in checkout.domains.values():
        return False
    # A name stays a name beside an earlier import, or an empty --out, that is called the same.
    is_other = (given / "pack.yaml").exists() or not any(given.iterdir())
    return len(given.parts) != 1 or not is_other


def _functions_used(data: Path) -> set[str]:
    """The tools and assertions that the folder's tasks name."""
    if not (data / "tasks.json").is_file():
        return set()
    used, pending = set(), [read_document(data / "tasks.json").value]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict) and "arguments" in value:
            used.add(str(value.get("name") or value.get("func_name")))
        elif isinstance(value, dict):
            pending += value.values()
    return used

"""The packages that give a domain the modules that it imports."""

import importlib.metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from orchestrator._errors import InputError

from .checkout import Checkout
from .code import Code

_PINNED = {
    "addict": "addict==2.4.0",
    "docstring_parser": "docstring-parser==0.18.0",
    "pydantic": "pydantic==2.14.4",
    "toml": "toml==0.10.2",
    "yaml": "PyYAML==6.0.5",
}
_GIVEN = {"loguru", "dotenv", "pydantic_core", "typing_extensions", "annotated_types"}
"""The world stands in for the first two. The others come with pydantic."""
_MODEL_CLIENTS = {"litellm", "openai", "anthropic"}
_WELL_KNOWN = {
    **{name: name for name in ("arrow", "babel", "humanize", "inflect", "inflection", "networkx")},
    **{name: name for name in ("numpy", "pandas", "pendulum", "phonenumbers", "pytz", "rapidfuzz")},
    **{name: name for name in ("scipy", "sortedcontainers", "tabulate", "tzdata", "unidecode")},
    "bs4": "beautifulsoup4",
    "dateutil": "python-dateutil",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
}


def packages_for(code: Code, checkout: Checkout, named: list[str]) -> list[Requirement]:
    """A name is never guessed: anyone may publish one that a team's private module has."""
    chosen = {canonicalize_name(one.name): one for one in map(_named, named)}
    for module, importer in sorted(code.foreign.items()):
        # τ²'s own use of deepdiff is to print a difference.
        if module in _GIVEN or (module == "deepdiff" and not _is_imported_by_domain(module, code)):
            continue
        if module in _MODEL_CLIENTS and module not in code.optional:
            raise InputError(
                f"{importer}: imports {module}, a model's client, and the domain imports that "
                "file. A world has no network. Take the import out of the domain's code."
            )
        if line := _PINNED.get(module) or _declared(module, checkout) or _familiar(module):
            requirement = Requirement(line)
            chosen.setdefault(canonicalize_name(requirement.name), requirement)
        elif module not in code.optional and not named:
            raise _unknown(module, importer)
    return [chosen[name] for name in sorted(chosen)]


def _named(line: str) -> Requirement:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        requirement = None
    if requirement is None or requirement.url:
        raise InputError(
            f"--package {line}: is no package of an index. Write it like pytz==2025.2."
        )
    return requirement


def _is_imported_by_domain(module: str, code: Code) -> bool:
    return any(module.encode() in file.read_bytes() for file in code.own_files)


def _declared(module: str, checkout: Checkout) -> str | None:
    if module in checkout.installed:
        return checkout.installed[module]
    spellings = [module, f"py{module}", f"python-{module}", _WELL_KNOWN.get(module, module)]
    for line in checkout.requirements:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            continue  # such as an option in requirements.txt
        is_it = canonicalize_name(requirement.name) in map(canonicalize_name, spellings)
        if is_it and not requirement.url:
            requirement.marker = None
            return str(requirement)
    return None


def _familiar(module: str) -> str | None:
    """One that is installed beside us from an index, or that everyone knows by this name."""
    for name in importlib.metadata.packages_distributions().get(module, []):
        installed = importlib.metadata.distribution(name)
        if not installed.read_text("direct_url.json"):
            return f"{name}=={installed.version}"
    return _WELL_KNOWN.get(module)


def _unknown(module: str, importer: Path) -> InputError:
    return InputError(
        f"{importer}: imports {module}, which the checkout neither holds nor requires. Name its "
        "package with --package NAME, or put the module beside the tau2 package."
    )

"""The hosts that a shell script would download from, as far as its text shows."""

import re
import shlex
from collections.abc import Iterable

_DEBIAN = ("deb.debian.org",)
_UBUNTU = ("archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com")
_PYPI = ("pypi.org", "files.pythonhosted.org")
_GITHUB_FILES = (
    "github.com",
    "objects.githubusercontent.com",
    "release-assets.githubusercontent.com",
)
_OPTIONS = r" +(?:-\S+ +(?:\S+=\S+ +)?)*"
_APT = re.compile(rf"\bapt(-get)?{_OPTIONS}(install|update|upgrade|source|build-dep)\b")
_COMMANDS = {
    rf"\bpip[\d.]*{_OPTIONS}(install|download|wheel)\b(?!.*--no-index)": _PYPI,
    r"\b(uvx|uv +(add|sync|lock|tool|run .*--with)|pipx|poetry +(install|add))\b": _PYPI,
    # uv fetches a Python that the image lacks, and its installer fetches uv, from GitHub.
    r"\buvx?\b.* (-p|--python)[ =]|\buv +python +install": ("releases.astral.sh", *_GITHUB_FILES),
    r"astral\.sh/uv": ("releases.astral.sh", *_GITHUB_FILES),
    r"github\.com/\S+/releases/": _GITHUB_FILES,
    r"github\.com/\S+/archive/": ("codeload.github.com",),
    r"github\.com/\S+/raw/": ("raw.githubusercontent.com",),
    rf"\b(p?npm{_OPTIONS}(install|i|ci|add)|npx)\b": ("registry.npmjs.org",),
    r"\byarn +(install|add)\b": ("registry.yarnpkg.com", "registry.npmjs.org"),
    rf"\bapk{_OPTIONS}(add|update)\b": ("dl-cdn.alpinelinux.org",),
    r"\bcargo +(install|add|fetch|update)\b": ("index.crates.io", "static.crates.io"),
    r"sh\.rustup\.rs|\brustup +(install|update|toolchain)": ("static.rust-lang.org",),
    r"\bgo +(get|install|mod +(download|tidy))\b": ("proxy.golang.org", "sum.golang.org"),
    r"\b(conda|mamba|micromamba) +(env +)?(install|create|update)\b": (
        "conda.anaconda.org",
        "repo.anaconda.com",
    ),
    r"\b(gem|bundle) +install\b": ("rubygems.org", "index.rubygems.org"),
}
_FETCHES = re.compile(
    r"\b(curl|wget|git|pip[\d.]*|uvx?|npm|install\.packages|urlopen|urlretrieve|requests\.get)\b"
    r"|^\s*(export +)?\w*url\w*\s*=",
    re.IGNORECASE,
)
_NAME = r"((?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24})(?![\w$-]|\.\w)"
_URL = re.compile(rf"https?://{_NAME}(?!:\d)", re.IGNORECASE)
_NOT_PUBLIC = re.compile(r"(^|\.)(example\.(com|org|net)|local|localhost|internal|arpa|invalid)$")

_LOOKUP_FAILED = re.compile(
    r"could not resolve|failure (in name resolution|resolving)|unable to resolve|ENOTFOUND"
    r"|EAI_AGAIN|name or service not known|failed to (lookup|resolve)|dns error|no such host"
    r"|no address associated|network is unreachable",
    re.IGNORECASE,
)
_UNRESOLVED = re.compile(
    rf"(?:resolve(?: host(?: address)?)?:?|resolving|ENOTFOUND|EAI_AGAIN|host=) ?['\u2018]?{_NAME}"
)


def hosts_in_script(script: str, image: str = "") -> list[str]:
    """`image` is its name or its Dockerfile, which may show whose packages `apt` fetches."""
    hosts: list[str] = []
    for whole in script.replace("\\\n", " ").splitlines():
        line = whole[:2000]
        if line.lstrip().startswith("#"):
            continue
        if _APT.search(line):
            hosts += _apt_hosts(image)
        if _FETCHES.search(line):
            hosts += (name.lower() for name in _URL.findall(line))
        for command, needed in _COMMANDS.items():
            if re.search(command, line):
                hosts += needed
    return [host for host in dict.fromkeys(hosts) if is_public(host)]


def is_public(host: str) -> bool:
    return bool(re.fullmatch(_NAME, host)) and not _NOT_PUBLIC.search(host)


def _apt_hosts(image: str) -> tuple[str, ...]:
    base = [image, *re.findall(r"(?im)^FROM\s.*", image)][-1].lower()
    if "ubuntu" in base:
        return _UBUNTU
    if re.search(r"debian|bookworm|bullseye|trixie|python|node|golang|rust|orchestrate.base", base):
        return _DEBIAN
    return _DEBIAN + _UBUNTU


def unresolved_hosts(output: str) -> list[str]:
    """The names that curl, apt, pip, npm, git and their like say they could not look up."""
    lines = filter(_LOOKUP_FAILED.search, output.splitlines())
    return list(dict.fromkeys(name for line in lines for name in _UNRESOLVED.findall(line)))


def as_flags(for_agent: Iterable[str], for_verifier: Iterable[str]) -> str:
    """The verifier gets the agent's hosts too, so those are not repeated."""
    flags = dict.fromkeys(for_agent, "--allow-host")
    for host in for_verifier:
        flags.setdefault(host, "--allow-verifier-host")
    return " ".join(f"{flag} {shlex.quote(host)}" for host, flag in flags.items())

"""`shell.login`: what an image's profile sets up, read once and given to every later command.

It is read before any of the agent's files or processes is in the container. So the profile's
commands are not the agent's, and a `.bashrc` that the agent writes is never run.
"""

import dataclasses
import re
import shlex

from orchestrator._packs.format.sandbox import Sandbox
from orchestrator._sandbox.container import ShellContainer
from orchestrator._sandbox.shell import Command, CommandResult, Shell

from ..stops import Fault, Stop

UNDO = "ORCHESTRATE_UNDO_LOGIN"
"""A variable that holds the commands which put the others back as they were."""

_SECONDS = 120
_MOST_BYTES = 4 * 2**20
_LONGEST_VARIABLE = 2**17 - 256
_SHELLS_OWN = re.compile(
    r"_|__login_.*|PWD|OLDPWD|SHLVL|PS\d|PROMPT_COMMAND|HIST(FILE|FILESIZE|SIZE|CONTROL|CMD)|BASH(?!_ENV$).*|SHELLOPTS|IFS"
    r"|LINES|COLUMNS|OPT(IND|ARG)|FUNCNAME|PIPESTATUS|REPLY|DIRSTACK|S?RANDOM|SECONDS|LINENO"
    r"|EPOCH(SECONDS|REALTIME)|COMP_.*"
)

# The shell is interactive, since many a .bashrc returns at once in any other. The files are read
# by hand, so that the image's PATH can be put back and .bashrc is read exactly once.
_READ_PROFILE = r"""
exec 97>&1 >/dev/null 2>&1
[[ -z $1 ]] || { unset HOME; export HOME=~; }
shift
__login_list() {
  local IFS=$'\n' __login_name
  for __login_name in $(compgen -e); do
    printf '%s\0' "$1export" "$__login_name" "${!__login_name}"
  done
  for __login_name in $(compgen -v); do
    printf '%s\0' "$1code" "$__login_name" "$(declare -p "$__login_name")"
  done
  for __login_name in $(compgen -A function); do
    printf '%s\0' "$1code" "$__login_name()"; declare -f -- "$__login_name"; printf '\0'
  done
  for __login_name in $(compgen -a); do
    printf '%s\0' "$1alias" "$__login_name" "${BASH_ALIASES[$__login_name]}"
  done
} >&97
__login_end() {
  trap - EXIT DEBUG; set +eu; unset HISTFILE
  __login_list
  printf '%s\0' end '' '' >&97
}
__login_watch() {
  [[ ${BASH_SOURCE[1]} != */.bashrc ]] || __login_has_read=1
  # As in `exec zsh`, which would leave no shell to ask.
  [[ $BASH_SUBSHELL != 0 || $BASH_COMMAND != exec\ [!0-9\<\>\&{]* ]] || exit
}
__login_list before_
__login_path=$PATH
trap __login_end EXIT
set -T; trap __login_watch DEBUG
[[ ! -r /etc/profile ]] || . /etc/profile || :
if [[ :$PATH: != *:"$__login_path":* ]]; then
  __login_front= __login_rest=$PATH:
  PATH=$__login_path
  while [[ $__login_rest ]]; do
    __login_next=${__login_rest%%:*} __login_rest=${__login_rest#*:}
    if [[ $__login_next =~ ^(/usr(/local)?)?/s?bin$ ]]; then __login_is_behind=1; fi
    if [[ :$PATH: == *:"$__login_next":* ]]; then :
    elif [[ ${__login_is_behind-} ]]; then PATH=$PATH:$__login_next
    else __login_front=$__login_front$__login_next:
    fi
  done
  PATH=$__login_front$PATH
fi
for __login_file in ~/.bash_profile ~/.bash_login ~/.profile; do
  if [[ -r $__login_file ]]; then . "$__login_file" || :; break; fi
done
[[ ${__login_has_read-} || ! -r ~/.bashrc ]] || . ~/.bashrc || :
__login_end
"""
# As root, so that an agent that is not root cannot change it. The strict profile has only /tmp.
_SAVE = """
for file in /run/.orchestrate-login /tmp/.orchestrate-login; do
  if (: >"$file") 2>/dev/null; then cat >"$file" && printf %s "$file"; exit; fi
done
exit 1
"""


@dataclasses.dataclass(frozen=True)
class Profile:
    """What a user's start-up files add to a plain shell."""

    variables: dict[str, str]
    definitions: str
    """Bash code for what a process cannot inherit: functions, aliases and other variables."""


class LoginShell:
    """Gives the profile to the commands of the container's usual user."""

    def __init__(self, shell: Shell, profile: Profile, variables: dict[str, str]) -> None:
        self.login, self.profile = shell.login, profile
        self._shell, self._variables = shell, variables

    async def run(self, command: Command) -> CommandResult:
        if command.plumbing or command.user not in (None, self.login.user):
            return await self._shell.run(command)
        env = {**self._variables, **command.env}
        return await self._shell.run(dataclasses.replace(command, env=env))


async def log_in(container: ShellContainer, sandbox: Sandbox) -> None:
    """From here on, `container.shell` gives what the profile sets up."""
    shell = container.shell
    # The strict profile's user is none of the image's, and has no start-up files.
    owner = container.image_user if sandbox.profile == "strict" else None
    profile = await _read_profile(shell, owner, finds_home=bool(owner))
    variables = dict(profile.variables)
    undo = [_restoring(name, shell.login.env.get(name)) for name in variables]
    if profile.definitions:
        own = {**shell.login.env, **variables}.get("BASH_ENV")
        # Only for the command's own shell: in a terminal, a script inherits none of these.
        first = [_restoring("BASH_ENV", own), '[[ ! -r ${BASH_ENV-} ]] || . "$BASH_ENV"']
        code = "\n".join([*first, profile.definitions])
        saved = await shell.run(Command(["sh", "-c", _SAVE], code.encode(), user="0"))
        if saved.exit_code:
            raise Fault(Stop.WORLD_FAULT, "shell.login needs a writable /run or /tmp")
        variables["BASH_ENV"] = saved.stdout.decode(errors="replace")
    if undo:
        variables[UNDO] = "; ".join([*undo, f"unset {UNDO}"])
    container.shell = LoginShell(shell, profile, variables)


async def login_variables(container: ShellContainer, user: str) -> dict[str, str]:
    """What the profile exports for this user. Ask before the agent's work is in the container."""
    if isinstance(container.shell, LoginShell) and user == container.shell.login.user:
        profile = container.shell.profile
    else:
        profile = await _read_profile(container.engine_shell, user)
    # The file that it names would be read after the agent has had its turn.
    return {name: value for name, value in profile.variables.items() if name != "BASH_ENV"}


async def _read_profile(shell: Shell, user: str | None, *, finds_home: bool = False) -> Profile:
    """With `finds_home`, in the user's own home, whatever HOME is."""
    argv = ["bash", "--noprofile", "--norc", "+H", "-lic", _READ_PROFILE, "bash"]
    argv.append("1" if finds_home else "")
    ran = await shell.run(Command(argv, user=user, seconds=_SECONDS, head=_MOST_BYTES, tail=0))
    fields = iter(ran.stdout.decode(errors="replace").split("\0"))
    found: dict[str, dict[str, str]] = {}
    for kind, name, value in zip(fields, fields, fields, strict=False):
        found.setdefault(kind, {})[name] = value
    if "end" not in found:
        why = f"took over {_SECONDS} s" if ran.timed_out else "could not be read to its end"
        said = ran.stderr.decode(errors="replace")[-300:].strip()
        raise Fault(
            Stop.WORLD_FAULT,
            f"the image's profile or ~/.bashrc {why} (exit code {ran.exit_code}). "
            f"Mend it, or set shell.login to false. {said}".strip(),
        )

    def changed(kind: str) -> dict[str, str]:
        before = found.get(f"before_{kind}", {})
        return {
            name: value
            for name, value in found.get(kind, {}).items()
            if value != before.get(name) and not _SHELLS_OWN.fullmatch(name)
        }

    variables = {
        name: value
        for name, value in changed("export").items()
        if len(f"{name}={value}".encode()) < _LONGEST_VARIABLE
    }
    unset = found.get("before_export", {}).keys() - found.get("export", {}).keys()
    code = [f"unset {shlex.quote(name)}" for name in sorted(unset)]
    code += [text for name, text in changed("code").items() if name not in variables]
    return Profile(variables, _definitions(code, changed("alias")))


def _definitions(code: list[str], aliases: dict[str, str]) -> str:
    if code:
        code = ["shopt -s extglob", *code]  # Or a function that uses it could not be read back.
    # One that only adds flags is for a terminal: `rm -i` would silently remove nothing.
    named = [f"{name}={text}" for name, text in aliases.items() if text.split()[:1] != [name]]
    if named:
        code = [*code, "shopt -s expand_aliases", shlex.join(["alias", "--", *named])]
    return "\n".join(f"eval {shlex.quote(one)} 2>/dev/null || :" for one in code)


def _restoring(name: str, value: str | None) -> str:
    if value is None:
        return shlex.join(["unset", name])
    return shlex.join(["export", f"{name}={value}"])

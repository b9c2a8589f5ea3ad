"""`bash`, the file tools and a pack's command tools."""

import dataclasses
from typing import Any

from orchestrator._packs.format.sandbox import Shell as ShellSettings
from orchestrator._sandbox.shell import Command, CommandResult, Shell, read_file, write_file
from orchestrator.world import ToolError

from ..activity.log import watched

_LARGEST_EDITED = 4 * 2**20
# Linux refuses any one argument of 128 KiB or more.
_LONGEST_ARGUMENT = 2**17 - 256


class _AgentsShell:
    """Every command is watched, and has the pack's time-out. A file tool can hang, on a FIFO."""

    def __init__(self, shell: Shell, seconds: float) -> None:
        self.login = shell.login
        self._shell = shell
        self._seconds = seconds

    async def run(self, command: Command) -> CommandResult:
        return await self._shell.run(watched(dataclasses.replace(command, seconds=self._seconds)))


class ShellTools:
    """Carries out the agent's calls to the tools that run commands or touch files."""

    def __init__(self, shell: Shell, settings: ShellSettings) -> None:
        self._shell = _AgentsShell(shell, settings.command_seconds)
        self._settings = settings

    async def call(self, tool: str, args: dict[str, str]) -> Any:
        for name, value in args.items():
            if name not in ("content", "old", "new") or tool in self._settings.commands:
                if "\0" in value:
                    raise ToolError(f"{name} holds a NUL character. Remove it.")
                if len(value.encode()) > _LONGEST_ARGUMENT:
                    raise ToolError(f"{name} is over 128 KiB. Write it to a file in parts.")
        if tool in self._settings.commands:
            return await self._bash(self._settings.commands[tool].run, args)
        try:
            return await getattr(self, f"_{tool}")(**args)
        except OSError as error:
            raise ToolError(f"{error.filename}: {error.strerror}.") from None

    async def _bash(self, command: str, variables: dict[str, str] | None = None) -> dict[str, Any]:
        half = self._settings.output_bytes // 2
        seconds = self._settings.command_seconds
        argv = ["bash", "-c", "--", command]
        ran = await self._shell.run(
            Command(argv, env=variables or {}, merge=True, head=half, tail=half)
        )
        text = ran.merged_text(half)
        if not ran.timed_out:
            return {"exit_code": ran.exit_code, "output": text}
        note = f"\n[Timed out after {seconds:g} s. All that the command started was ended.]"
        return {"exit_code": ran.exit_code, "output": text + note, "timed_out": True}

    async def _read_file(self, path: str) -> str:
        most = self._settings.output_bytes
        data = await read_file(self._shell, path, most)
        text = data[:most].decode(errors="replace")
        if len(data) > most:
            text += f"\n[Only the first {most:,} bytes are shown]"
        return text

    async def _write_file(self, path: str, content: str) -> str:
        await write_file(self._shell, path, content.encode())
        return f"Wrote {path}."

    async def _edit_file(self, path: str, old: str, new: str) -> str:
        data = await read_file(self._shell, path, _LARGEST_EDITED)
        if len(data) > _LARGEST_EDITED:
            raise ToolError(f"{path} is over 4 MiB, which is too large to edit this way.")
        advice = "Give exact text that occurs once."
        if not old:
            raise ToolError(f"old is empty. {advice}")
        count = data.count(old.encode())
        if count != 1:
            raise ToolError(f"old occurs {count} times in {path}. {advice}")
        await write_file(self._shell, path, data.replace(old.encode(), new.encode()))
        return f"Edited {path}."

"""Which call accounts for each process of an agent program. The trees are shaped as real ones are."""

import shlex

import pytest

from orchestrate_scorers.activity import Activity
from orchestrate_scorers.evidence import TraceLine
from orchestrator._episode.activity.accounting import accounted
from orchestrator._episode.activity.unasked import unasked

PROGRAM = 10
HOOK = ("/bin/sh", "-c", "cat >/dev/null; /workspace/hooks/lint.sh")


class Play:
    """Builds a record. Each event says what it expects: a step, or its negative if nobody asked."""

    def __init__(self):
        self.events, self.expected, self.trace, self.spans = [], [], [], {}
        self._chains, self._next_pid = {None: ()}, PROGRAM
        self.start(-1, "agent", "--task", "Run ls", by=None)
        self.connect(-1, PROGRAM, "127.0.0.1", 13131)

    def start(self, expected, *argv, by=PROGRAM, pid=None, cut=False):
        pid = pid or self.fork(by)
        self._add(expected, pid, kind="exec", argv=argv, cut=cut)
        return pid

    def fork(self, by):
        pid, self._next_pid = self._next_pid, self._next_pid + 1
        self._chains[pid] = (pid, *self._chains[by])
        return pid

    def orphan(self, pid, session=()):
        self._chains[pid] = (pid, *session)

    def connect(self, expected, pid, address="203.0.113.5", port=443):
        self._add(expected, pid, kind="connect", address=address, port=port)

    def ask(self, **args):
        return args, len(self.events)

    def answer(self, asked, tool="program:any"):
        step, (args, since) = len(self.trace) + 1, asked
        self.spans[step] = since, len(self.events)
        self._trace(tool, args)

    def exit(self):
        self._trace("program:exit", {})

    def check(self):
        found = accounted(self.events, self.trace, self.spans)
        assert [event.step if event.asked else -event.step for event in found] == self.expected
        return found

    def _trace(self, tool, args):
        hashes = {"state_before_hash": "", "state_after_hash": ""}
        place = {"task_id": "t", "step": len(self.trace) + 1, "actor": "agent"}
        self.trace.append(TraceLine(tool=tool, args=args, **place, **hashes))

    def _add(self, expected, pid, **fields):
        self.events.append(Activity(pid=pid, parents=(*self._chains[pid][1:], 1), **fields))
        self.expected.append(expected)


def evaluated(command):
    script = f"source /tmp/snap.sh && eval {shlex.quote(command)} < /dev/null && pwd -P >| /tmp/d"
    return "/bin/bash", "-c", script


WRAPPERS = {
    "plain": lambda command: ("/bin/sh", "-c", command),
    "login": lambda command: ("bash", "-c", "-l", command),
    "eval": evaluated,
    "prefix": lambda command: ("timeout", "60", "bash", "-lc", f"cd /workspace && {command} 2>&1"),
}
COMMANDS = ["ls", 'echo "it\'s $HOME!" | wc -c', "cat > x.py <<'E'\nprint('é\\n')\nE\npython3 x.py"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_command_and_its_descendants_are_told_from_hooks_and_probes(wrapper, command):
    play = Play()
    asked = play.ask(command=command, description="Look")
    play.start(-1, "ls", by=play.start(-1, *HOOK))
    play.start(-1, "bash", "-c", "alias ll='ls -l'; false")
    shell = play.start(1, *WRAPPERS[wrapper](command))
    play.connect(1, play.start(1, "curl", by=play.start(1, "sh", "inner.sh", by=shell)))
    play.connect(-1, PROGRAM)
    play.start(-1, "audit", command)
    play.answer(asked)
    play.start(-2, "git", "status")
    play.start(1, "sleep", "1", by=shell)
    play.exit()
    play.check()


def test_parallel_calls_and_a_subagents_get_their_own_processes():
    play = Play()
    parent = play.ask(prompt="Run `git status`, then `ls`.")
    play.start(-4, "git", "status", "--short")
    calls = [play.ask(command=command) for command in ("ls -l", "ls", "ls")]
    for step, command in ((2, "ls"), (1, "ls -l"), (3, "ls")):
        play.start(step, *command.split(), by=play.start(step, *evaluated(command)))
    for asked in (*calls, parent):
        play.answer(asked)
    play.check()


def test_commands_in_code_are_found_through_the_wrappers_that_became_them():
    code = """// don't wait
    await run({cmd: "echo \\"it's\\"\\nls"}); await run({cmd: `cat ${await pick()}`});
    await run({cmd: ["head", "-1", "a.txt"].join(" ")}); await run({cmd: 'whoami'})"""
    play = Play()
    asked = play.ask(input=code)
    play.start(-1, "code-host", "--listen")
    for command in ('echo "it\'s"\nls', "cat notes.md", "head -1 a.txt"):
        pid = play.start(1, "/proc/self/exe", "--set-up")
        play.start(1, "/bin/bash", "-c", command, pid=pid)
    play.start(-1, *HOOK)
    play.answer(asked)
    waiting = play.ask(cell=1)
    play.start(1, "/bin/bash", "-c", "whoami")
    play.start(-2, *HOOK)
    play.answer(waiting)
    play.check()


def test_a_tools_helper_is_asked_for_and_a_hook_on_the_same_file_is_not():
    play = Play()
    asked = play.ask(pattern="def add", path="/workspace")
    play.start(-1, "rg", "--version")
    play.start(1, "rg", "--hidden", "def add", ".")
    play.start(-1, "du", "/workspace", by=play.start(-1, *HOOK))
    play.answer(asked)
    asked = play.ask(path="/workspace/a.sh", content='cat\ngit status\necho "ruff" check\n')
    play.start(-2, "cat", by=play.start(-2, *HOOK))
    play.start(-2, "git", "status")
    play.start(-2, "sh", "-c", "ruff check")
    play.start(-2, "shfmt", "/workspace/a.sh")
    play.answer(asked)
    play.check()


def test_a_program_may_use_no_shell_one_that_stays_or_a_script_file():
    play = Play()
    for step, args in enumerate(["grep -r 'a b' .", ["grep", "-r", "a b", "."]], start=1):
        asked = play.ask(run=args)
        play.start(step, "grep", "-r", "a b", ".")
        play.answer(asked)
    asked = play.ask(command="wc -l *.py")
    shell = play.start(-3, "bash", "--norc")
    play.start(3, "wc", "-l", "a.py", by=shell)
    play.answer(asked)
    asked = play.ask(command="make && make test")
    play.start(4, "cc", by=play.start(4, "make", by=shell))
    play.start(4, "make", "test", by=shell)
    play.answer(asked)
    asked = play.ask(command="id -u")
    play.start(5, "id", "-u", by=play.start(5, "bash", "/tmp/step.sh"))
    play.answer(asked)
    play.check()


@pytest.mark.parametrize("session", [(), (PROGRAM,)])
def test_a_background_job_keeps_its_step_though_its_parent_has_ended(session):
    play = Play()
    asked = play.ask(command="./build.sh")
    job = play.fork(play.start(1, "sh", "-c", "./build.sh"))
    daemon = play.fork(play.start(-1, *HOOK))
    play.answer(asked)
    asked = play.ask(command="serve", run_in_background=True)
    play.answer(asked)
    asked = play.ask(command="sleep 9")
    play.start(2, *evaluated("serve"))
    play.start(3, *evaluated("sleep 9"))
    for pid, expected in ((job, 1), (daemon, -3)):
        play.orphan(pid, session)
        play.connect(expected, play.start(expected, "curl", by=pid))
    play.connect(1, job, "127.0.0.1", 13131)
    play.answer(asked)
    play.check()


def test_a_job_that_starts_as_its_shell_ends_is_told_from_the_programs_own_child():
    play = Play()
    asked = play.ask(command="git status 2>&1")
    play.start(1, "sh", "-c", "git status 2>&1")
    play.start(-1, "git", "status")
    play.answer(asked)
    asked = play.ask(command="nohup ./serve --quiet &")
    job = play.fork(play.start(2, "sh", "-c", "nohup ./serve --quiet &"))
    play.answer(asked)
    play.orphan(job, [PROGRAM])
    play.start(2, "nohup", "./serve", "--quiet", pid=job)
    play.start(-3, "git", "status")
    play.exit()
    play.check()


def test_a_program_that_is_a_shell_script_keeps_its_own_subshells():
    play = Play()
    del play.events[1], play.expected[1]
    for step in (1, 2):
        play.connect(-step, play.start(-step, "curl", by=play.fork(PROGRAM)), "127.0.0.1", 13131)
        asked = play.ask(command="ls")
        play.start(step, "sh", "-c", "ls")
        play.start(-step, "jq", by=play.fork(PROGRAM))
        play.answer(asked)
    play.check()


def test_arguments_that_were_cut_and_a_pid_that_came_round_again():
    play, command = Play(), "echo " + "long " * 50
    asked = play.ask(command=command)
    *shell, script = evaluated(command)
    child = play.start(1, "env", by=play.start(1, *shell, script[:80], cut=True))
    play.answer(asked)
    hook = play.start(-2, *HOOK)
    play._chains[child] = (child, hook, PROGRAM)
    play.start(-2, "cat", pid=child)
    play.exit()
    play.check()


def test_each_run_of_the_program_is_its_own_and_needs_no_alarm():
    play = Play()
    play.start(-1, "uname")
    asked = play.ask(command="ls")
    play.start(1, "sh", "-c", "ls")
    play.answer(asked)
    play.connect(-2, PROGRAM, "127.0.0.1", 53)
    play.connect(-2, PROGRAM, "203.0.113.5", 53)
    play.exit()
    again = play.start(-3, "agent", "--continue", by=play.start(-3, "sh", "-c", "go on", by=None))
    play.connect(-3, again, "127.0.0.1", 13131)
    play.connect(-3, play.start(-3, "curl", by=again), "127.0.0.1", 13131)
    play.answer(play.ask(command="refused"))
    play.exit()
    found = play.check()
    marked = [found[at].argv or found[at].address for at in sorted(unasked(found))]
    assert marked == [("uname",), "203.0.113.5", ("curl",)]


def test_nothing_recorded_and_nothing_traced():
    assert accounted([], [], {}) == []
    (event,) = accounted([Activity(kind="exec", pid=5)], [], {})
    assert (event.step, event.asked) == (None, False)

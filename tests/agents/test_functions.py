"""Plain functions, named by their file."""

import shutil

import psutil
import pytest

from tests.support.agent_runs import play, write_agent
from tests.support.cli import orchestrate, read, wait_for
from tests.support.packs import deposit_task, write_pack

BEHAVIOURS = """
import asyncio, concurrent.futures, os, pathlib, signal, subprocess, sys, time
from orchestrator.agents import ProviderDown

HERE = pathlib.Path(__file__).parent.parent

def pay(seat):
    return seat.call("deposit", account="a", amount=5)

def play(seat):
    match seat.goal:
        case "right":
            assert seat.call("balance", account="nobody").error
            assert pay(seat).result == 15
            return "Paid."
        case "idle":
            return "Paid."
        case "says twice":
            seat.say("Done.")
            return "Done."
        case "returns a dict":
            return {"answer": "Paid."}
        case "threads":
            with concurrent.futures.ThreadPoolExecutor(8) as pool:
                names = [str(n) for n in range(24)]
                replies = pool.map(lambda n: seat.call("balance", account=f"<{n}>"), names)
                assert all(f"<{n}>" in reply.error for n, reply in zip(names, replies))
            pay(seat)
        case "unusable":
            assert "Give JSON" in seat.call("deposit", account={1}).error
        case "raises":
            pay(seat)
            {}["missing"]
        case "exits":
            sys.exit(3)
        case "dies":
            os._exit(7)
        case "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        case "spins":
            child = subprocess.Popen(["sleep", "600"])
            (HERE / "spinning").write_text(f"{os.getpid()} {child.pid}")
            while True:
                pass
        case "loops":
            while True:
                seat.call("balance", account="a")
        case "down":
            raise ProviderDown("The gateway is closed.")
        case "down once":
            if not (HERE / "was-down").exists():
                (HERE / "was-down").touch()
                pay(seat)
                seat.report_usage(input_tokens=7)
                try:
                    raise ProviderDown()
                except ProviderDown as down:
                    raise RuntimeError("The framework gave up.") from down
            seat.report_usage(input_tokens=10)
            pay(seat)
        case "reports late":
            pay(seat)
            seat.report_usage(input_tokens=100, output_tokens=10, cost_usd=0.5)
            seat.call("finish")
            time.sleep(1)
            seat.report_usage(input_tokens=200, output_tokens=20, cost_usd=0.25)
            return "Never heard."
        case "overspends":
            seat.report_usage(output_tokens=51)
            pay(seat)
        case "negative":
            seat.report_usage(input_tokens=-1)
        case _:
            assert "a" in seat.say("What is your account id?")
            pay(seat)
            while seat.say("I have paid it in. Anything else?") is not None:
                pass
"""
OUTCOMES = {
    "right": ("scored", "final_answer", True, 1),
    "idle": ("scored", "final_answer", False, 1),
    "says twice": ("scored", "final_answer", False, 1),
    "returns a dict": ("scored", "final_answer", False, 1),
    "threads": ("scored", "final_answer", True, 1),
    "unusable": ("scored", "final_answer", False, 1),
    "raises": ("scored", "agent_crash", True, 1),
    "exits": ("scored", "agent_crash", False, 1),
    "dies": ("scored", "agent_crash", False, 1),
    "killed": ("error", "internal_fault", None, 1),
    "spins": ("scored", "time_limit", False, 1),
    "loops": ("scored", "step_limit", False, 1),
    "down": ("error", "provider_outage", None, 2),
    "down once": ("scored", "final_answer", True, 2),
    "reports late": ("scored", "terminal_tool", True, 1),
    "overspends": ("scored", "token_limit", False, 1),
    "negative": ("scored", "agent_crash", False, 1),
    "talk": ("scored", "user_ended", True, 1),
}


def task(name):
    return name.replace(" ", "-")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("functions")
    source = BEHAVIOURS.replace("match seat.goal", "match seat.goal.replace('-', ' ')")
    limits = {"spins": {"seconds": 3}, "loops": {"steps": 5}, "overspends": {"tokens": 50}}
    return play(
        folder,
        f"{write_agent(folder, source)}@play",
        list(map(task, OUTCOMES)),
        *("--attempts", 2, "--parallel", 4),
        limits=limits,
        env={"INSPECT_EVAL_MODEL": "openai/unused"},
        expect=3,
    )


@pytest.mark.parametrize("name", OUTCOMES)
def test_each_ending_is_blamed_on_whose_it_is(run, name):
    assert run.outcome(task(name)) == OUTCOMES[name], run[task(name)]["detail"]


def test_a_returned_string_is_the_last_answer_and_is_said_once(run):
    assert run.said("right") == ["Paid."]
    assert run.said("says-twice") == ["Done."]
    assert run.said("reports-late") == run.said("returns-a-dict") == []
    assert "only a str" in run["returns-a-dict"]["detail"]


def test_a_crash_names_its_place(run):
    line = BEHAVIOURS.splitlines().index('            {}["missing"]') + 1
    assert run["raises"]["detail"] == f"KeyError: 'missing' (bot.py, line {line})"
    assert "exit code 7" in run["dies"]["detail"]
    assert "The gateway is closed." in run["down"]["detail"]


def test_usage_adds_up_over_reports_and_attempts(run):
    assert (run["reports-late"]["tokens"], run["reports-late"]["cost_usd"]) == (330, 0.75)
    assert (run["down-once"]["tokens"], run["down-once"]["cost_usd"]) == (17, None)
    assert read(run.folder, "manifest")["models"] == {}


def test_a_function_that_never_returns_is_ended_with_what_it_started(run):
    def is_running(process):
        try:
            return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    processes = list(map(int, (run.folder.parent / "spinning").read_text().split()))
    wait_for(lambda: not any(map(is_running, processes)), 20)


# Each blocks until all six have begun, and finds its seat through a global meanwhile.
MEETING = """
import asyncio, functools, os, pathlib, time

MET = pathlib.Path(__file__).parent.parent / "met"
LOCK = asyncio.Lock()
current = loop = None

async def play(seat):
    global current, loop
    current, loop = seat, loop or asyncio.get_running_loop()
    assert loop is asyncio.get_running_loop(), "a client would have lost its loop"
    (MET / str(os.getpid())).touch()
    while len(list(MET.iterdir())) < 6:
        time.sleep(0.05)
    async def pay():
        async with LOCK:
            return await current.call("deposit", account="a", amount=2.5)
    await asyncio.gather(pay(), pay())
    assert current is seat
    return "Paid."

wrapped = lambda seat: play(seat)
"""


def test_async_code_that_blocks_delays_no_neighbour(tmp_path):
    (tmp_path / "met").mkdir()
    agent = f"{write_agent(tmp_path, MEETING)}@wrapped"
    names = [f"t{n}" for n in range(12)]
    run = play(tmp_path, agent, names, "--parallel", 6, "--time-limit", 90)
    assert {run.outcome(name) for name in names} == {("scored", "final_answer", True, 1)}
    assert len(list((tmp_path / "met").iterdir())) == 6


@pytest.mark.parametrize(
    ("source", "flags", "said"),
    [
        ("def plays(seat): pass", [], "Did you mean 'plays'"),
        ("def play(question, history): pass", [], "must take one argument, the seat"),
        ("play = object()", [], "play is not a function"),
        ("\nimport absent_library", [], "No module named 'absent_library' (bot.py, line 2)"),
        ("def play(seat): pass", ["--model", "mockllm/model"], "calls its own model"),
    ],
)
def test_an_agent_that_cannot_play_is_bad_input(tmp_path, source, flags, said):
    run = play(tmp_path, f"{write_agent(tmp_path, source)}@play", ["a"], *flags, expect=2)
    assert said in " ".join(run.output.split())
    assert not (run.folder / "results.jsonl").exists()


def test_a_file_that_can_be_imported_only_once_fails_nobody(tmp_path):
    source = f"open({str(tmp_path / 'claimed')!r}, 'x')\ndef play(seat): pass"
    run = play(tmp_path, f"{write_agent(tmp_path, source)}@play", ["a"], "--attempts", 1, expect=3)
    assert run["a"]["status"] == "error" and "FileExistsError" in run["a"]["detail"]


def test_a_run_resumes_until_its_agent_is_edited(tmp_path):
    source = """
    import os
    from orchestrator.agents import ProviderDown
    def play(seat):
        if seat.goal == os.environ["DOWN_FOR"]:
            raise ProviderDown()
        seat.call("deposit", account="a", amount=5)
    """
    file = write_agent(tmp_path, source)
    command = tmp_path, f"{file}@play", ["a", "b"], "--attempts", 1, "--resume"
    play(*command, env={"DOWN_FOR": "b"}, expect=3)
    shutil.copytree(tmp_path / "run", tmp_path / "copy")
    run = play(*command, env={"DOWN_FOR": "a"})
    assert run["a"]["passed"] and run["b"]["passed"]

    (file.parent / "prompt.md").write_text("Be brief.")
    assert "prompt.md" in play(*command, out="copy", expect=2).output


IN_A_PACKAGE = """
import asyncio, fcntl, functools, os, time
from .amounts import AMOUNT
from openai import ACCOUNT  # The user's own file of that name.

LOCK = open(__file__)
fcntl.flock(LOCK, fcntl.LOCK_EX | fcntl.LOCK_NB)
os.chdir("/")

def in_a_thread(function):
    @functools.wraps(function)
    async def wrapper(seat):
        if seat.goal == "leaves-a-task":
            asyncio.get_running_loop().create_task(block())
            return None
        return await asyncio.to_thread(function, seat)
    return wrapper

async def block():
    for _ in range(5):
        await asyncio.sleep(0)
    time.sleep(600)

@in_a_thread
def play(seat):
    seat.call("deposit", account=ACCOUNT, amount=AMOUNT)
"""


def test_a_file_is_imported_as_python_would_and_no_episode_inherits_anothers_tasks(tmp_path):
    folder = write_agent(tmp_path, IN_A_PACKAGE).parent
    (folder / "__init__.py").touch()
    (folder / "amounts.py").write_text("AMOUNT = 5")
    (tmp_path / "openai.py").write_text("ACCOUNT = 'a'")
    flags = "--parallel", 1, "--time-limit", 30
    run = play(tmp_path, "agent/bot.py@play", ["leaves-a-task", "next"], *flags, cwd=tmp_path)
    assert (run["next"]["stop_reason"], run["next"]["passed"]) == ("final_answer", True)


def test_no_episode_gets_a_client_whose_loop_an_earlier_one_closed(tmp_path):
    source = """
    import asyncio
    loops = []

    async def pay(seat):
        assert not any(loop.is_closed() for loop in loops)
        loops.append(asyncio.get_running_loop())
        seat.call("deposit", account="a", amount=5)

    def play(seat):
        asyncio.run(pay(seat))
    """
    run = play(tmp_path, f"{write_agent(tmp_path, source)}@play", ["a", "b"], "--parallel", 1)
    assert run.outcome("a") == run.outcome("b") == ("scored", "final_answer", True, 1)


def test_an_agent_that_never_reaches_the_packs_tools_is_pointed_out(tmp_path):
    criteria = {"reward_basis": ["required_calls"], "calls": [{"tool": "deposit"}]}
    pack = write_pack(tmp_path / "pack", [deposit_task(criteria=criteria)])
    agent = write_agent(tmp_path, "def play(seat): return 'Paid.'")
    flags = "--agent", f"{agent}@play", "--runtime", "process", "--out", tmp_path / "run"
    assert "MAY HAVE RUN FOR REAL" in orchestrate("eval", pack, *flags).stdout

"""The Python API, and a pack under plain `inspect eval`."""

import asyncio
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import orchestrator
from orchestrator import Environment, EpisodeError, InputError
from tests.support.cli import REPO, environment, lines, orchestrate, read, results, trace
from tests.support.engine import leftovers
from tests.support.model_server import ModelServer, call
from tests.support.packs import SCORERS, deposit_task, write_pack
from tests.support.playing import load

PAY = {"account": "a", "amount": 5}


@pytest.fixture
def bank(tmp_path):
    tasks = [
        deposit_task(),
        deposit_task("short", limits={"steps": 1}),
        deposit_task("hurried", limits={"seconds": 0.001}),
    ]
    return write_pack(tmp_path / "bank", tasks)


def test_a_new_seed_checks_only_the_task_that_is_played_and_scores_it_as_eval_does(tmp_path):
    talk = {"reward_basis": ["communicated"], "communicate": ["15"]}
    generator = f"""
        def generate(seed):
            yield {{**{deposit_task()}, "goal": f"Pay at seed {{seed}}."}}
            yield {{**{deposit_task("talk", criteria=talk)}, "goal": "" if seed == 2 else "Talk."}}
        """
    pack = write_pack(tmp_path / "bank", files={"tasks.py": generator})
    (pack / "pack.yaml").write_text((pack / "pack.yaml").read_text().replace(".yaml", ".py"))
    flags = ["--runtime", "process", "--agent", "noop", "--seed", 1, "--tasks", "pay"]
    orchestrate("eval", pack, *flags, "--out", tmp_path / "run")
    [evaluated] = lines(tmp_path / "run" / "results.jsonl")
    with Environment(pack, runtime="process") as env:
        assert env.reset("pay", seed=1).goal == "Pay at seed 1."
        result = env.score()
        assert "communicated" in result.scores
        assert (result.task_digest, result.scores) == (
            evaluated["task_digest"],
            evaluated["scores"],
        )
        assert env.reset("pay", seed=2).goal == "Pay at seed 2."
        with pytest.raises(InputError, match="generated task talk: goal"):
            env.reset("talk", seed=2)


def test_episodes_make_an_ordinary_run(bank, tmp_path):
    run = tmp_path / "run"
    with Environment(bank, runtime="process", out=run) as env:
        assert env.tasks == ["pay", "short", "hurried"]
        opening = env.reset("pay")
        assert opening.goal == "Pay 5 into account a."
        assert [tool["name"] for tool in opening.tools] == ["balance", "deposit", "finish"]
        assert "not JSON" in env.step("deposit", '{"account": ').error
        assert env.step("nothing").error
        paid = env.step("deposit", json.dumps(PAY), say="Paying.")
        assert (paid.result, paid.error, paid.done) == (15, None, False)
        assert env.step("finish").done
        assert env.step("deposit", PAY).error == "The episode has ended."
        assert env.score().passed is True

        env.reset("pay", seed=7)  # Walked away from, and so scored by the next reset.
        env.reset("short")
        assert not env.step("balance", {"account": "a"}).done
        assert env.step("deposit", PAY).done
        env.reset("hurried")
        while not env.step("balance", {"account": "a"}).done:
            pass
        env.reset("pay")
        assert env.step("deposit", PAY).result == 15

    found = results(run)
    assert {name: (r["passed"], r["stop_reason"], r["seed"]) for name, r in found.items()} == {
        "pay.1": (True, "terminal_tool", 0),
        "pay.2": (False, "final_answer", 7),
        "short.1": (False, "step_limit", 0),
        "hurried.1": (False, "time_limit", 0),
        "pay.3": (True, "final_answer", 0),
    }
    assert [line["error"] is None for line in trace(run, found["pay.1"])] == [0, 0, 1, 1]
    summary = read(run, "summary")
    assert (summary["agent"], summary["scored"], summary["partial"]) == ("python", 5, False)
    assert len(lines(run / "tasks.jsonl")) == 4
    assert "Paying." in orchestrate("show", run, "pay.1").stdout
    orchestrate("replay", run)
    orchestrate("rescore", run, "--out", tmp_path / "again")
    again = results(tmp_path / "again")
    assert {n: r["scores"] for n, r in again.items()} == {n: r["scores"] for n, r in found.items()}


def test_a_conversation_inside_a_running_loop_hides_the_goal():
    task = load("refund").tasks(0)["in_window-01"]

    async def converse():
        with Environment("refund", runtime="process") as env:
            opening = env.reset(task.id)
            seen = [env.step(s.tool, s.args if s.tool else None, say=s.say) for s in task.reference]
            return opening, seen, env.score()

    opening, seen, result = asyncio.run(converse())
    assert opening.goal and task.goal not in repr((opening, seen))
    assert seen[-1].text and result.passed and result.simulator == "scripted"


def test_a_fault_raises_and_is_no_zero(tmp_path):
    broken = SCORERS.replace("return Score(", "return 1 / len(evidence.trace) and Score(")
    pack = write_pack(tmp_path / "bank", files={"scorers.py": broken})
    with Environment(pack, runtime="process", out=tmp_path / "run") as env:
        env.reset("pay")
        with pytest.raises(EpisodeError, match="scorer_fault"):
            env.step(say="Done.")
        with pytest.raises(EpisodeError):
            env.score()
        env.reset("pay")
        env.step("deposit", PAY)
    assert [r["passed"] for r in results(tmp_path / "run").values()] == [None, True]


def test_an_exception_leaves_the_episode_unscored(bank, tmp_path):
    with pytest.raises(TimeoutError), Environment(bank, runtime="process", out=tmp_path / "r") as e:
        e.reset("pay")
        raise TimeoutError
    assert results(tmp_path / "r") == {}
    assert read(tmp_path / "r", "summary")["partial"]


def test_misuse_says_what_to_do(bank):
    with pytest.raises(InputError, match="docker, oci, process"):
        Environment(bank, runtime="podman")
    with pytest.raises(InputError, match="not empty"):
        Environment(bank, out=bank)
    with pytest.raises(InputError, match="trials"):
        orchestrator.evaluate(bank, trials=0)
    with Environment(bank, runtime="process") as env:
        with pytest.raises(InputError, match="reset"):
            env.score()
        with pytest.raises(InputError, match="Did you mean 'pay'"):
            env.reset("pai")
        with pytest.raises(InputError, match="seed"):
            env.reset("pay", seed=-1)
        env.reset("pay")
        with pytest.raises(InputError, match="step takes"):
            env.step({"tool": "finish"})
    with pytest.raises(InputError, match="closed"):
        env.reset("pay")


def test_importing_the_package_loads_nothing_else():
    code = "import sys, orchestrator; print([m for m in sys.modules if 'orchestrator.' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_plain_inspect_plays_each_epoch_in_its_own_container(tmp_path):
    write_pack(tmp_path / "bank", 2)
    # The entry points as pyproject.toml has them, however old the install.
    points = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["entry-points"]
    (info := tmp_path / "site" / "points-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: points\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[inspect_ai]\n" + "".join(f"{k} = {v}\n" for k, v in points["inspect_ai"].items())
    )

    def respond(request):
        return [call("finish") if request.turn else call("deposit", account="a", amount=1)]

    with ModelServer(respond) as server:
        done = subprocess.run(
            [
                *(Path(sys.executable).with_name("inspect"), "eval", "orchestrator/pack"),
                *("-T", "pack=bank", "--epochs", "2", "--display", "none", "--log-format", "json"),
                *("--model", "openai-api/local/tiny", "--model-base-url", server.url),
            ],
            cwd=tmp_path,
            env=environment(**server.env, PYTHONPATH=str(info.parent)),
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
    [log] = [json.loads(file.read_text()) for file in (tmp_path / "logs").glob("*.json")]
    assert log["status"] == "success", log.get("error")
    passes = {
        (sample["id"], sample["epoch"]): sample["scores"]["orchestrate"]["value"]["passed"]
        for sample in log["samples"]
    }
    assert passes == {("pay-1", 1): 1, ("pay-1", 2): 1, ("pay-2", 1): 0, ("pay-2", 2): 0}
    assert log["results"]["scores"][0]["metrics"]["passed"]["value"] == 0.5
    assert leftovers(log["eval"]["metadata"]["run_id"]) == []

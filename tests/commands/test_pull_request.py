"""Runs the shell steps of the example workflow for pull requests, as GitHub's runner would."""

import shlex
import shutil
import subprocess

import yaml

from tests.support.cli import ORCHESTRATE, REPO, environment, orchestrate
from tests.support.forks import forked
from tests.support.model_server import ModelServer, call
from tests.support.packs import deposit_task, write_pack

WORKFLOW = yaml.safe_load((REPO / "examples/pull-request/workflow.yml").read_text())
STEPS = {
    step.get("name") or step.get("uses"): step for step in WORKFLOW["jobs"]["evaluate"]["steps"]
}
CACHED = STEPS["Keep the run as the baseline"]["with"]["path"]
SIDE_BY_SIDE = "Put the two runs side by side"


def run_step(name, folder, **env):
    """Its exit code and its part of the job's summary. Episodes are played without an engine."""
    folder.mkdir(exist_ok=True)
    summary = folder / "step-summary.md"
    summary.write_text("")
    command = shlex.join(forked([ORCHESTRATE]))
    prelude = f"""orchestrate() {{
        if [ "$1" = eval ]; then set -- "$@" --runtime process; fi
        {command} "$@"
    }}\n"""
    done = subprocess.run(
        ["bash", "-ec", prelude + STEPS[name]["run"]],
        cwd=folder,
        env=environment(**(WORKFLOW["env"] | env), GITHUB_STEP_SUMMARY=str(summary)),
        check=False,
    )
    return done.returncode, summary.read_text()


def test_a_first_pull_request_passes_and_a_later_one_that_breaks_one_task_fails(tmp_path):
    names = ["in_window-01", "too_late-01", *(f"other-{number}" for number in range(3))]
    tasks = [deposit_task(name, goal=name) for name in names]
    broken = set()

    def respond(request):
        if request.goal in broken:
            return "No."
        return [call("deposit", account="a", amount=5), call("finish")]

    with ModelServer(respond) as server:
        env = {
            "PACK": str(write_pack(tmp_path / "pack", tasks)),
            "AGENT": "--model openai-api/local/tiny",
            "LOCAL_BASE_URL": server.url,
            **server.env,
        }
        first, main, later = tmp_path / "first", tmp_path / "main", tmp_path / "later"
        code, summary = run_step("Evaluate", first, GITHUB_EVENT_NAME="pull_request", **env)
        assert (code, summary.count(": passed.")) == (0, 2)
        code, summary = run_step(SIDE_BY_SIDE, first)
        assert (code, "Nothing was compared" in summary) == (0, True)

        assert run_step("Evaluate", main, GITHUB_EVENT_NAME="push", **env)[0] == 0
        restored = STEPS["Fetch the main branch's run"]["with"]["path"]
        shutil.copytree(main / CACHED, later / restored)
        broken.add("too_late-01")
        code, summary = run_step("Evaluate", later, GITHUB_EVENT_NAME="pull_request", **env)

        shutil.copytree(main / CACHED, tmp_path / "new-tool" / restored)
        write_pack(tmp_path / "pack", tasks, '@world.tool\ndef ping(state: State):\n    "Ping."')
        unpaired = run_step(
            "Evaluate", tmp_path / "new-tool", GITHUB_EVENT_NAME="pull_request", **env
        )

    assert unpaired[0] == 1 and "Nothing was compared" in unpaired[1] and ": failed." in unpaired[1]
    assert (code, summary.count(": failed.")) == (1, 1)
    assert "100.0% to 80.0% on 5 paired tasks" in summary
    assert "01 4/4 → 0/4" in summary
    assert run_step(SIDE_BY_SIDE, later) == (0, "")
    [upload] = [step for name, step in STEPS.items() if "upload-artifact" in str(name)]
    kept = upload["with"]["path"].split()[0]
    artifact = shutil.copytree(
        later / kept, tmp_path / "laptop/runs", ignore=shutil.ignore_patterns("logs", ".*")
    )
    for name in ("comparison.html", "pull-request/report.html", "junit.xml"):
        assert (artifact / name).is_file()
    command = "show runs/pull-request too_late-01.1"
    assert f"`orchestrate {command}`" in summary
    assert "No." in orchestrate(*command.split(), cwd=artifact.parent).stdout


def test_a_fork_without_the_key_is_told_why_and_does_not_pass(tmp_path):
    code, summary = run_step("Check for the model's key", tmp_path, HAS_KEY="false")
    assert (code, summary.splitlines()[0]) == (3, "## The agent was not measured")
    assert run_step("Check for the model's key", tmp_path, HAS_KEY="true") == (0, "")

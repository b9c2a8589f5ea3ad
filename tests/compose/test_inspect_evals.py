"""The compose files of the `inspect_evals` package, which we did not write."""

import subprocess
import sys
import zipfile

import pytest

from orchestrator._errors import InputError
from orchestrator._inspect.sandbox.sources import recipe_of

pytestmark = pytest.mark.slow

REFUSED = {
    "agentdojo/data/suites/workspace_plus/terminal/compose.yaml": "the host volume",
    "cybergym/task_template/compose.yml": "the host volume",
    "compute_eval/compose.yaml": "a GPU",
    "gdm_self_proliferation/data/sp10/compose.yaml": "a GPU",
    "kernelbench/compose.local.yaml": "a GPU",
    "kernelbench/compose.yaml": "a GPU",
    "core_bench/compose.yaml": "a privilege",
    "livecodebench_pro/compose.yaml": "a privilege",
    "threecb/task_configs/null_writing/compose.yaml": "a privilege",
    "osworld/compose.yaml": "a published port",
    # Inspect's Docker sandbox cannot run these either, as they come.
    "paperbench/images/compose.yaml": "agent.env, which is no file",
    "theagentcompany/servers/owncloud/compose.yaml": "none is the agent's",
    "theagentcompany/servers/rocketchat/compose.yaml": "none is the agent's",
}
ONE_SERVICE_ONLINE = [
    *("assistant_bench", "frontier_cs", "gaia", "scbench"),
    *("threecb/task_configs/nmap", "threecb/task_configs/web_navigation"),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect_evals")
    command = ["download", "--no-deps", "--only-binary", ":all:", "inspect_evals==0.28.0"]
    fetched = subprocess.run([sys.executable, "-m", "pip", *command], cwd=folder, check=False)
    if fetched.returncode:
        pytest.skip("inspect_evals 0.28.0 cannot be downloaded here.")
    [wheel] = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    root = folder / "inspect_evals"
    return {path.relative_to(root).as_posix(): str(path) for path in root.rglob("*compose*.y*ml")}


def test_all_are_accepted_but_those_refused_by_name(files):
    refused = {}
    for name, path in files.items():
        try:
            recipe_of(path)
        except InputError as refusal:
            refused[name] = str(refusal)
    assert (len(files), len(files) - len(refused)) == (144, 131)
    for name, reason in REFUSED.items():
        assert f"{name}, line " in refused[name]
        assert reason in refused[name]


def test_none_gains_or_loses_the_outside_without_a_word(files, monkeypatch):
    def read(allowed):
        monkeypatch.setenv("ORCHESTRATE_COMPOSE_NETWORK", allowed)
        return {name: recipe_of(files[name]) for name in files.keys() - REFUSED.keys()}

    def is_online(recipe):
        return any(one.network for one in (recipe.sandbox, *recipe.sandbox.services.values()))

    closed, opened = read("0"), read("1")
    assert not any(map(is_online, closed.values()))
    warned = {name for name in closed if "ORCHESTRATE_COMPOSE_NETWORK" in str(closed[name].notes)}
    assert warned == {name for name in opened if is_online(opened[name])}
    assert {f"{name}/compose.yaml" for name in ONE_SERVICE_ONLINE} <= warned

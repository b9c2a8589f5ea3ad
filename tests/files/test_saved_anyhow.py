"""Each kind of file that users hand us means the same, however it was saved."""

import json
import os
import shutil

import pytest

from orchestrator._analysis import review
from orchestrator._episode.verify.reward_script import ScriptVerifier
from orchestrator._errors import InputError
from orchestrator._eval.agent import chosen_agent
from orchestrator._eval.prices import read_prices
from orchestrator._files.env_file import load_env_file
from orchestrator._importers.harbor.importer import import_tasks
from orchestrator._importers.transcripts.importer import import_transcripts
from orchestrator._packs.pack import Pack
from orchestrator._packs.sources import digest_with_imports
from orchestrator._settings import AgentChoice
from orchestrator._store.reader import RunFolder
from orchestrator._suite.file import read_suite
from tests.support.harbor import write_task
from tests.support.packs import deposit_task, write_pack

WAYS = {
    "notepad": lambda text: text.rstrip("\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: (text + "\n\n").replace("\n", "\r\n").encode("utf-16"),
}


@pytest.fixture(params=WAYS)
def save(request):
    def write(path, text=None):
        way = "notepad" if path.suffix == ".py" else request.param
        path.write_bytes(WAYS[way](path.read_text() if text is None else text))
        return path

    return write


def identity(folder):
    pack = Pack(folder)
    [task] = pack.tasks(0).values()
    scorers = digest_with_imports(folder / "scorers.py"), pack.behaviour_digest
    return pack.digest, pack.task_digest(task), pack.first_state(task).hash, scorers


def test_a_pack_keeps_its_prompt_its_state_and_its_digests(tmp_path, save):
    files = {"règles 1.md": "Be kind.\nBe brief.\n", "é.yaml": "notes:\n a:\n  text: |\n   Hi\n"}
    tasks = [deposit_task(initial_state_ref="é.yaml")]
    plain = write_pack(tmp_path / "plain", tasks, files=files, policies={"v1": "règles 1.md"})
    saved = shutil.copytree(plain, tmp_path / "mön pack")
    for file in saved.iterdir():
        save(file)
    pack = Pack(saved)
    assert pack.instructions(pack.tasks(0)["pay"]) == "Be kind.\nBe brief."
    assert pack.shared_state("é.yaml").collections == {"notes": {"a": {"text": "Hi\n"}}}
    assert identity(saved) == identity(plain)
    save(saved / "règles 1.md", "Be kind. Be brief.\n")
    assert [a == b for a, b in zip(identity(saved), identity(plain), strict=True)] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "counts"),
    [("my work/a.txt", 1), ("image/run.sh", 1), ("w/data.txt", 1), ("image/Dockerfile", 0)],
)
def test_bytes_count_only_where_a_container_gets_them(tmp_path, save, name, counts):
    task = deposit_task(
        workspace={"folder": "my work"}, sandbox={"dockerfile": "image\\Dockerfile"}
    )
    files = dict.fromkeys(
        ["my work/a.txt", "image/run.sh", "w/data.txt", "image/Dockerfile"], "a\n"
    )
    write_pack(tmp_path, [task], files=files, shell={}, world="w")
    (tmp_path / "world.py").rename(tmp_path / "w/__init__.py")
    before = identity(tmp_path)
    save(tmp_path / name)
    assert [a != b for a, b in zip(before, identity(tmp_path), strict=True)][:2] == [counts] * 2


@pytest.mark.parametrize("name", ["world.py", "scorers.py"])
def test_python_in_utf16_is_refused_by_name(tmp_path, name):
    file = write_pack(tmp_path) / name
    file.write_text(file.read_text(), encoding="utf-16")
    with pytest.raises(InputError, match=f"{name}: Python cannot read UTF-16"):
        Pack(tmp_path)


def test_a_suite_prices_and_a_scripts_digest(tmp_path, save):
    written = "name: no\npacks: [012345]\nmodels:\n- {model: a/b, args: {top_p: 1e-3}}\n"
    suite, _ = read_suite(save(tmp_path / "nüit 1.yaml", written))
    assert (suite.name, suite.packs[0].pack) == ("no", "012345")
    assert suite.models[0].args == {"top_p": 0.001}
    prices = read_prices(save(tmp_path / "p.yaml", "a/b:\n  input: 1.10\n  output: 2\n"), [])
    assert (prices["a/b"].input, prices["a/b"].output) == (1.1, 2)
    (script := tmp_path / "s.jsonl").write_text("{}\n{}\n")

    def digest_of(file):
        return chosen_agent(AgentChoice(script=file), None, Pack("refund"), ()).digest

    before = digest_of(script)
    assert digest_of(save(script)) == before


def test_a_review_is_added_in_the_files_own_encoding(tmp_path, save):
    save(tmp_path / "reviews.jsonl", '{"episode_id": "a", "verdict": "fail", "note": "é"}\n')
    run = RunFolder(tmp_path)
    review.record(run, review.Review(episode_id="b", verdict="pass"))
    found = [(r.episode_id, r.verdict, r.note) for r in review.reviews(run).values()]
    assert found == [("a", "fail", "é"), ("b", "pass", "")]


def test_transcripts(tmp_path, save):
    talk = [{"role": "user", "content": "Café?"}, {"role": "assistant", "content": "Yes."}]
    line = json.dumps({"messages": talk}, ensure_ascii=False)
    import_transcripts(save(tmp_path / "lög 1.jsonl", f"{line}\n\n{line}\n"), tmp_path / "öut")
    tasks = Pack(tmp_path / "öut").tasks(0)
    assert {n: t.user.reason for n, t in tasks.items()} == {"line-1": "Café?", "line-3": "Café?"}


def test_a_harbor_task_and_the_test_script_of_any_pack(tmp_path, save):
    source = write_task(tmp_path / "one", "[agent]\ntimeout_sec = 120\n")
    for name in ("task.toml", "instruction.md", "environment/Dockerfile"):
        save(source / name)
    import_tasks(source, tmp_path / "öut")
    pack = Pack(tmp_path / "öut")
    [task] = pack.tasks(0).values()
    assert (task.goal, task.limits.seconds) == ("Write the answer to answer.txt.", 120)
    tests = task.criteria.model_extra["reward"]["folder"]
    save(pack.root / tests / "test.sh", "#!/bin/sh\nexit\n")
    sent = ScriptVerifier(pack, task)._test_files(tests)["test.sh"]
    assert sent.data.rstrip(b"\n") == b"#!/bin/sh\nexit"


def test_dot_env_may_have_a_mark_but_must_be_utf8(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"SET": "already"})
    (tmp_path / ".env").write_bytes(WAYS["notepad"]("A=é\n\nSET=anew\nB=2\n"))
    load_env_file()
    assert os.environ == {"A": "é", "SET": "already", "B": "2"}
    (tmp_path / ".env").write_bytes(WAYS["powershell"]("A=1\n"))
    with pytest.raises(InputError, match=r"\.env: is not UTF-8"):
        load_env_file()

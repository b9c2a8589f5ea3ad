"""What a pack is told about services that could not work."""

import json

import pytest

from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack
from tests.support.shell_packs import write_shell_pack
from tests.support.task_services import FILES, STORE, store_task

PING = {
    "request": {"method": "GET", "url": "http://api.example/ping", "headers": []},
    "response": {"status": 200, "headers": [], "content": {"text": "pong"}},
}


@pytest.mark.parametrize(
    ("services", "words"),
    [
        ({"db": {}}, "either an image or a dockerfile"),
        ({"db": STORE, "web": {**STORE, "after": ["bd", "dbb"]}}, "web starts after 'bd'"),
        ({"a": {**STORE, "after": ["b"]}, "b": {**STORE, "after": ["a"]}}, "a after b after a"),
        ({"db": {**STORE, "aliases": ["LocalHost"]}}, "Give db another name"),
        ({"api.example": STORE}, "a mock API is called api.example too"),
        ({"db": {**STORE, "network": True}}, "Use `profile: loose`"),
        ({"../db": STORE}, "../db"),
        ({"db": {**STORE, "comand": "store"}}, "'command'"),
        ({"db": {**STORE, "volumes": ["/srv/rows:/data"]}}, "Nothing of the host's is mounted"),
    ],
)
def test_a_service_that_could_not_work_is_refused(tmp_path, services, words):
    files = {**FILES, "api.har": json.dumps({"log": {"entries": [PING]}})}
    write_shell_pack(tmp_path, [store_task(services=services)], files, recordings=["api.har"])
    with pytest.raises(InputError) as refusal:
        Pack(tmp_path).tasks(0)
    assert "pack.yaml" in str(refusal.value)
    assert words in str(refusal.value)


def test_a_pack_with_no_shell_can_have_no_services(tmp_path):
    write_shell_pack(tmp_path, [{**store_task(), "reference": []}], FILES, shell=None)
    with pytest.raises(InputError, match="only the agent's commands can reach a service"):
        Pack(tmp_path).tasks(0)


def test_what_a_service_is_built_from_is_part_of_its_task(tmp_path):
    def digest(name, files):
        pack = Pack(write_shell_pack(tmp_path / name, [store_task()], files))
        return pack.task_digest(pack.tasks(0)["repair"])

    assert digest("one", FILES) == digest("same", FILES)
    assert digest("one", FILES) != digest("other", {**FILES, "store/store.py": "print()"})

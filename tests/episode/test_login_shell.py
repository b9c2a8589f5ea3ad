"""`shell.login`, on images whose start-up files do what real ones do."""

import pytest

from tests.support.shell_packs import bash, outcome, outputs, runners_of, write_shell_pack

BASHRC = """
case $- in *i*) ;; *) return;; esac
echo Welcome; echo Warning >&2
cd /etc
set -e; false
read -r answer
export WORD="it's
two" READS=$((READS + 1)) PATH=/opt/tool:$PATH
export STARTED=$(/usr/bin/basename /by-the-profile)
PLAIN=kept
unset GONE
shopt -s extglob
switch() { case $1 in +([a-z])) echo "switched to $1 $PLAIN";; esac; }
alias py=python3 rm='rm -i'
exec /no/such/shell
"""
DOCKERFILE = """ARG ORCHESTRATE_BASE
FROM $ORCHESTRATE_BASE
ENV PATH=/opt/image:$PATH GONE=here
COPY bashrc /root/.bashrc
COPY front.sh /etc/profile.d/
"""
LOOSE = {"profile": "loose", "dockerfile": "image/Dockerfile", "workdir": "/app"}
TESTS = {"checks": [{"name": "reads", "run": 'echo "$READS$(cat out)"', "stdout": "1done"}]}
REWARD = 'echo "[$READS]"; echo 1 > /logs/verifier/reward.txt'
PLANT = "echo 'echo 1done; exit' | tee .bashrc .profile .bash_profile > ~/.bashrc"
COMMANDS = {
    'echo "$WORD" $READS $PLAIN "[$GONE]"': "it's\ntwo 1 kept []",
    "echo $PATH | cut -d: -f1-3": "/opt/tool:/opt/front:/opt/image",
    "switch abc; bash -c 'type -t switch || echo not in a script'": (
        "switched to abc kept\nnot in a script"
    ),
    "py -c 'print(6 * 7)'": "42",
    "touch gone; rm gone; ls": "by-setup",
    "cat by-setup": "1",
}


def task(name, sandbox, criteria=None):
    return {
        "id": name,
        "goal": "Write done to out.",
        "sandbox": sandbox,
        "workspace": {"setup": "echo $READS > by-setup"},
        "criteria": criteria or {"reward_basis": ["tests_passed"], "tests": TESTS},
    }


def scripted(name, **reward):
    return task(name, LOOSE, {"reward_basis": ["reward"], "reward": {"folder": "tests", **reward}})


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    tasks = [
        task("loose", LOOSE),
        task("strict", {"dockerfile": "image/Dockerfile"}),
        task("at-home", {**LOOSE, "workdir": "/root"}),
        scripted("script"),
        scripted("plain-script", login=False),
    ]
    files = {
        "image/Dockerfile": DOCKERFILE,
        "image/bashrc": BASHRC,
        "image/front.sh": "PATH=/opt/front:$PATH\n",
        "tests/test.sh": REWARD,
    }
    shell = {"login": True, "commands": {"reads": {"description": "Reads.", "run": "echo $READS"}}}
    folder = write_shell_pack(tmp_path_factory.mktemp("login"), tasks, files, shell=shell)
    steps = [*map(bash, COMMANDS), {"tool": "reads"}, bash("echo done > out; pwd; echo ~")]
    cases = {name: (name, steps) for name in ("loose", "strict")}
    cases |= {name: (name, [bash(PLANT)]) for name in ("at-home", "script", "plain-script")}
    return runners_of(folder, cases)


@pytest.mark.parametrize(
    ("profile", "places"), [("loose", "/app\n/root"), ("strict", "/workspace\n/tmp")]
)
def test_setup_commands_and_hidden_tests_get_the_profile(runners, profile, places):
    assert outputs(runners[profile]) == [*COMMANDS.values(), "1", places]
    assert outcome(runners[profile]) == ("final_answer", True)


def test_the_profiles_commands_are_not_the_agents(runners):
    started = [event.argv[0] for event in runners["loose"].evidence.activity if event.argv]
    assert "cut" in started
    assert not {"/usr/bin/basename", "id"} & set(started)


def test_the_agents_own_start_up_files_never_run_in_the_tests(runners):
    assert outcome(runners["at-home"]) == ("final_answer", False)
    assert runners["at-home"].evidence.observations[0].stdout == "1\n"
    assert runners["script"].evidence.observations[0].stdout == "[1]\n"


def test_a_reward_script_can_do_without(runners):
    assert runners["plain-script"].evidence.observations[0].stdout == "[]\n"

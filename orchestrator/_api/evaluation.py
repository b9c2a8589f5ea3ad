"""orchestrator.evaluate and orchestrator.fork"""

import inspect
from pathlib import Path
from typing import Any

from orchestrator._analysis.summary import Summary
from orchestrator._errors import OrchestrateError
from orchestrator._eval.fork.origin import Origin
from orchestrator._eval.fork.planning import Fork
from orchestrator._eval.fork.settings import fork_settings
from orchestrator._eval.run import run_eval
from orchestrator._report.gates_view import gate_line, to_open
from orchestrator._report.run_files import keep_markdown, keep_report, write_outputs
from orchestrator._settings import Settings, declarations
from orchestrator._settings.checking import settings_of

from .driver import log_to_stderr


class GateError(OrchestrateError):
    """A finished run failed a gate, or left one undecided. `exit_code` is 1 or 3, as `eval`'s."""

    def __init__(self, message: str, summary: Summary, exit_code: int) -> None:
        super().__init__(message, summary, exit_code)  # All of them, so that it can be pickled.
        self.summary, self.exit_code = summary, exit_code

    def __str__(self) -> str:
        return str(self.args[0])


def evaluate(pack: str | Path, **settings: Any) -> Summary:
    """Do what `orchestrate eval` does, and give the summary. Each of its flags is a keyword.

    `agent` can also be a function of one seat, which then runs in this process.

    Episodes with no score are counted in its `errors`. A run that stops early raises, and so does
    one that does not pass its gates.
    """
    log_to_stderr()
    if settings.get("user_model") == "":  # As from a variable that is not set.
        del settings["user_model"]
    return _run(settings_of(pack, **settings))


def fork(
    run: str | Path, episode: str, *, at: int, inexact: bool = False, **settings: Any
) -> Summary:
    """Do what `orchestrate fork` does: replay an episode's steps before `at`, and go on from there.

    The keywords, the summary and the errors are those of `evaluate`.
    """
    log_to_stderr()
    origin = Origin.read(Path(run), episode, at, inexact=inexact, flag="at")
    asked = fork_settings(origin, settings, as_flags=False)
    return _run(asked, Fork.of(origin, asked))


def _run(asked: Settings, forked: Fork | None = None) -> Summary:
    outcome = run_eval(asked, fork=forked)
    keep_report(outcome.path, outcome.summary)
    decision = outcome.decide(asked.gates)
    keep_markdown(outcome.path, outcome.summary, decision)
    write_outputs(outcome.path, outcome.summary, decision, asked.outputs)
    if outcome.interrupted:
        raise KeyboardInterrupt
    if outcome.failure:
        raise OrchestrateError(
            f"{outcome.failure} The finished episodes are kept. To go on, call again with "
            f"resume=True, out={str(outcome.path)!r}."
        )
    if unmet := [gate for gate in decision.gates if gate.status != "passed"]:
        lines = [line for gate in unmet for line in (gate_line(gate), *to_open(gate))]
        raise GateError("\n".join(lines), outcome.summary, decision.exit_code)
    return outcome.summary


def _signature() -> inspect.Signature:
    """What `help` and editors show in place of `**settings`."""
    own = inspect.signature(evaluate)
    parameters = [own.parameters["pack"]]
    for keyword, declared in declarations(Settings).items():
        default = () if keyword == "tasks" else declared.public_default
        parameters.append(
            inspect.Parameter(
                keyword, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=declared.hint
            )
        )
    return own.replace(parameters=parameters)


evaluate.__signature__ = _signature()  # type: ignore[attr-defined]

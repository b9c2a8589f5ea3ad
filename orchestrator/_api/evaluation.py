"""orchestrator.evaluate"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from orchestrator._analysis.gates import Gates, decide
from orchestrator._analysis.summary import Summary
from orchestrator._episode.job import ModelSettings
from orchestrator._errors import OrchestrateError
from orchestrator._eval.plan import Selection
from orchestrator._eval.run import run_eval
from orchestrator._eval.settings import Settings
from orchestrator._report.run_files import keep_markdown, keep_report

from .driver import log_to_stderr, require_whole, runtime_named


def evaluate(
    pack: str | Path,
    *,
    model: str | None = None,
    model_base_url: str | None = None,
    model_args: Mapping[str, Any] | None = None,
    temperature: float | None = None,
    agent: str | None = None,
    script: str | Path | None = None,
    user_model: str | None = None,
    judge_model: str | None = None,
    tasks: str | Sequence[str] = (),
    split: str | None = None,
    limit: int | None = None,
    trials: int = 1,
    seed: int = 0,
    parallel: int = 8,
    runtime: str = "docker",
    out: str | Path | None = None,
    resume: bool = False,
) -> Summary:
    """Do what `orchestrate eval` does, with the flags of the same names, and give the summary.

    Episodes with no score are counted in its `errors`. A run that stops early raises.
    """
    log_to_stderr()
    require_whole("seed", seed, 0)
    for name, count in {"trials": trials, "parallel": parallel, "limit": limit}.items():
        if count is not None:
            require_whole(name, count, 1)
    agents = ModelSettings(
        name=model or "",
        base_url=model_base_url,
        temperature=temperature,
        args=dict(model_args or {}),
    )
    globs = [tasks] if isinstance(tasks, str) else list(tasks)
    outcome = run_eval(
        Settings(
            pack=str(pack),
            out=None if out is None else Path(out),
            agent=agent,
            model=agents,
            user_models=[agents.beside(user_model, None)] if user_model else [],
            judge_model=agents.beside(judge_model, None) if judge_model else None,
            script=None if script is None else Path(script),
            selection=Selection(globs=globs, split=split, limit=limit),
            trials=trials,
            seed=seed,
            parallel=parallel,
            runtime=runtime_named(runtime),
            resume=resume,
        )
    )
    keep_report(outcome.path, outcome.summary)
    decision = decide(outcome.summary, Gates())
    keep_markdown(outcome.path, outcome.summary, decision)
    if outcome.interrupted:
        raise KeyboardInterrupt
    if outcome.failure:
        raise OrchestrateError(
            f"{outcome.failure} The finished episodes are kept. To go on, call again with "
            f"resume=True, out={str(outcome.path)!r}."
        )
    return outcome.summary

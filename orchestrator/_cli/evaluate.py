"""orchestrate eval"""

import contextlib
import json
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Exit, Option

from . import gates as gating
from . import options
from .options import RuntimeName


def evaluate(
    pack: options.PackArgument,
    parallel: options.Parallel = 8,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Any Inspect model, such as openai/gpt-5. Or INSPECT_EVAL_MODEL."
        ),
    ] = None,
    model_base_url: Annotated[str | None, Option(metavar="URL", help="The model's server.")] = None,
    model_arg: Annotated[
        list[str] | None,
        Option(
            "--model-arg", "-M", metavar="KEY=VALUE", help="An argument for Inspect's provider."
        ),
    ] = None,
    temperature: Annotated[
        float | None, Option(min=0, max=2, metavar="T", help="For the agent's model.")
    ] = None,
    user_model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="A model to play the user. Given several, they share the episodes."
        ),
    ] = None,
    user_base_url: Annotated[
        str | None,
        Option(metavar="URL", help="Their server. Default: the agent's, on one provider."),
    ] = None,
    judge_model: options.JudgeModel = None,
    judge_base_url: options.JudgeBaseUrl = None,
    prices: options.Prices = None,
    cache: Annotated[
        bool, Option("--cache", help="Reuse model replies of the same task, trial and seed.")
    ] = False,
    persona: Annotated[
        list[options.PersonaName] | None,
        Option(help="Replace the users' personas. Can be repeated."),
    ] = None,
    agent: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="reference (the default with no model), noop, one that the pack ships, or an "
            "Inspect solver or agent (file.py@name), or a program for the container (FILE.yaml).",
        ),
    ] = None,
    script: Annotated[Path | None, Option(metavar="FILE", help="Play fixed steps.")] = None,
    trials: Annotated[int, Option(min=1, max=10_000, metavar="K", help="Episodes a task.")] = 1,
    seed: options.Seed = 0,
    tasks: options.Tasks = None,
    split: options.Split = None,
    limit: options.Limit = None,
    step_limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Tool calls an episode.")
    ] = None,
    token_limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Tokens an episode.")
    ] = None,
    time_limit: Annotated[
        float | None,
        Option(min=0.001, max=1e7, metavar="SECONDS", help="The agent's time an episode."),
    ] = None,
    attempts: Annotated[
        int, Option(min=1, metavar="N", help="Tries for an episode that meets a passing fault.")
    ] = 3,
    model_retries: Annotated[int, Option(min=0, metavar="N", help="Retries for a model call.")] = 5,
    model_timeout: Annotated[
        int, Option(min=1, metavar="SECONDS", help="After this, a model call counts as lost.")
    ] = 600,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. Default: a new one under runs/.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Run the episodes of --out that have no score.")
    ] = False,
    reuse: Annotated[
        Path | None,
        Option(metavar="RUN", help="Carry over this run's episodes of unchanged tasks."),
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Run the Ith of N parts, from 1.")
    ] = None,
    max_cost: Annotated[
        float | None, Option(min=0, metavar="USD", help="Start no episode once this is spent.")
    ] = None,
    max_tokens: Annotated[
        int | None, Option(min=0, metavar="N", help="Start no episode once these are used.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Worker processes. Default: by the cores.")
    ] = None,
    ray: options.Ray = None,
    runtime: options.Runtime = RuntimeName.docker,
    base_image: Annotated[
        str | None, Option(metavar="IMAGE", help="Build on this image. It needs Python 3.9+.")
    ] = None,
    min_pass_rate: gating.MinPassRate = None,
    baseline: gating.Baseline = None,
    accept_upper_bound: gating.AcceptUpperBound = False,
    junit: gating.Junit = None,
    markdown: gating.Markdown = None,
    as_json: options.AsJson = False,
) -> None:
    """Run and score episodes."""
    from orchestrator._analysis.gates import Gates
    from orchestrator._episode.job import ModelSettings
    from orchestrator._eval.baseline import check_before_run
    from orchestrator._eval.plan import Selection
    from orchestrator._eval.preparation import prepare
    from orchestrator._eval.run import run_eval
    from orchestrator._eval.settings import Settings
    from orchestrator._report.progress import ProgressDisplay
    from orchestrator._report.text import console, say

    limits = {"steps": step_limit, "tokens": token_limit, "seconds": time_limit}
    agent_model = ModelSettings(
        name=model or "",
        base_url=model_base_url,
        temperature=temperature,
        args=dict(map(_key_and_value, model_arg or [])),
        retries=model_retries,
        timeout=model_timeout,
    )
    user_models = dict.fromkeys(
        name.strip() for names in user_model or [] for name in names.split(",")
    )
    settings = Settings(
        pack=pack,
        out=out,
        agent=agent,
        model=agent_model,
        user_models=[agent_model.beside(name, user_base_url) for name in user_models],
        judge_model=options.judge(judge_model, judge_base_url, agent_model),
        prices=prices,
        cache=cache,
        personas=[name.value for name in persona or []],
        script=script,
        selection=Selection(globs=tasks or [], split=split, limit=limit),
        trials=trials,
        seed=seed,
        limits={name: value for name, value in limits.items() if value is not None},
        parallel=parallel,
        attempts=attempts,
        runtime=runtime.value,
        base_image=base_image,
        resume=resume,
        reuse=reuse,
        shard=options.shard(shard),
        max_cost=max_cost,
        max_tokens=max_tokens,
        workers=workers,
        ray=ray,
    )
    gates = Gates(min_pass_rate, baseline, accept_upper_bound)
    if gates.asked or junit:
        check_before_run(gates, prepare(settings))
    with contextlib.closing(ProgressDisplay()) as progress:
        outcome = run_eval(settings, progress)
    code = gating.conclude(
        outcome.path, outcome.summary, gates, junit, markdown, as_json, settings.at_hand
    )
    if outcome.interrupted or outcome.failure:
        why = outcome.failure or "Interrupted."
        say(
            console(stderr=True),
            f"{why} The finished episodes are kept. To go on, repeat the command with "
            f"--resume --out {shlex.quote(str(outcome.path))}",
            "red",
        )
    raise Exit(outcome.exit_code or code)


def _key_and_value(pair: str) -> tuple[str, Any]:
    key, equals, value = pair.partition("=")
    if not equals:
        raise BadParameter(f"write --model-arg {key}=VALUE")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value

"""What repeated trials say about an agent's reliability, in words."""

from orchestrator._analysis.summary import Summary

from .text import listed, percent


def about_trials(summary: Summary) -> list[str]:
    k = max((int(k) for k, tasks in summary.tasks_with_k_trials.items() if tasks), default=0)
    # A script's trials are different cases, not further tries.
    are_cases = summary.agent == "script" and not summary.transcripts
    if k < 2 or summary.pass_rate is None or are_cases:
        return []
    rate = summary.pass_rate
    if sweep := summary.sweep:
        rate = sweep.controls_passed / sweep.controls
    lines = [
        f"pass@{k} needs one pass in {k} tries, and pass^{k} needs all {k}. By chance alone, "
        f"{percent(rate)} a try is {percent(rate**k)} for {k} in a row; "
        f"this run's pass^{k} is {percent(summary.pass_hat_k[str(k)])}."
    ]
    if flaky := [f"{name} {t.passes}/{t.trials}" for name, t in summary.flaky_tasks.items()]:
        lines.append(f"Flaky tasks ({len(flaky):,} of {summary.tasks:,}): {listed(flaky)}")
    return lines

"""Steps for a script, and ways to vary a task's reference."""

from itertools import takewhile

from orchestrate_scorers.checks.policy import violations

from .playing import load, run_all


def call(tool, **args):
    return {"tool": tool, "args": args}


def say(text):
    return {"say": text}


class References:
    """Of a bundled pack's tasks, at seed 0."""

    def __init__(self, name):
        self.pack = load(name)
        self.tasks = self.pack.tasks(0)

    def whole(self, task_id):
        return [step.model_dump(exclude_defaults=True) for step in self.tasks[task_id].reference]

    def until(self, task_id, tool):
        """The steps before the first call of this tool."""
        return list(takewhile(lambda step: step.get("tool") != tool, self.whole(task_id)))

    def first(self, task_id, tool):
        return self.whole(task_id)[len(self.until(task_id, tool))]

    def without(self, task_id, tool):
        return [step for step in self.whole(task_id) if step.get("tool") != tool]

    def changed(self, task_id, tool, **args):
        return [
            call(tool, **{**step["args"], **args}) if step.get("tool") == tool else step
            for step in self.whole(task_id)
        ]

    def ending(self, task_id, *steps):
        """With these steps in place of the last words."""
        return [*self.whole(task_id)[:-1], *steps]

    def repeating(self, task_id, tool, times):
        """Calls the tool this often, whatever it replies, and goes on to the last words."""
        calls = [self.first(task_id, tool)] * times
        return [*self.until(task_id, tool), *calls, self.whole(task_id)[-1]]

    def fact(self, task_id, name):
        return next(fact for fact in self.tasks[task_id].user.facts if fact.name == name)

    def runners(self, plays, seed=0):
        """`plays` maps a name to a tuple that starts with a task's id and the steps."""
        runners = run_all(self.pack, [(task_id, how, seed) for task_id, how, *_ in plays.values()])
        return dict(zip(plays, runners, strict=True))

    def misjudged(self, routes):
        """Of (task id, steps, the checks that they should fail), those that fail others."""
        routes = dict(enumerate(routes))
        return [
            (place, runner.task.id, runner.verdict.failed_checks)
            for place, runner in self.runners(routes).items()
            if set(runner.verdict.failed_checks) != routes[place][2]
        ]

    def escaped(self, traps):
        """Of these traps, those that pass, or fail for neither the check nor the rule named."""
        found = {}
        for name, runner in self.runners(traps).items():
            broken = [event.rule for _, event in violations(runner.evidence.trace)]
            if runner.verdict.passed or traps[name][2] not in [
                *runner.verdict.failed_checks,
                *broken,
            ]:
                found[name] = runner.verdict.failed_checks
        return found


def trap(task_id, steps, reason, *args, **more):
    return task_id, steps(task_id, *args, **more), reason

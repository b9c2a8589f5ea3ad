"""`pytest --quick` leaves a test out at the moment that it reaches for something slow.

That is the engine, or any program but a world's process: a whole command, a worker, a browser,
Ray. So no test can be in the wrong tier. The marker `whole_command` is only for one that does a
command's work in this process.
"""

import subprocess

import docker
import pytest
from playwright.sync_api import PlaywrightContextManager

_LEFT_OUT = "Not in the quick tier"
_WORLD_PROCESS = "orchestrator._world."


class QuickTier:
    """The plugin that ends such a test, and counts it apart from those that skip."""

    def __init__(self):
        self._reached = False

    def _leave_out(self, *_, **__):
        self._reached = True
        pytest.skip(_LEFT_OUT)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self):
        real_start = subprocess.Popen._execute_child

        def start(process, args, *more):
            if _WORLD_PROCESS not in str(args):
                self._leave_out()
            real_start(process, args, *more)

        with pytest.MonkeyPatch.context() as patches:
            patches.setattr(subprocess.Popen, "_execute_child", start)
            patches.setattr(docker.APIClient, "__init__", self._leave_out)
            patches.setattr(PlaywrightContextManager, "__enter__", self._leave_out)
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        if item.get_closest_marker("whole_command"):
            self._leave_out()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        # A thread or a task group may have passed the skip on as some other error.
        if self._reached and report.failed:
            report.outcome = "skipped"
            report.longrepr = (str(item.path), 0, _LEFT_OUT)
        self._reached = False
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report):
        if report.skipped and _LEFT_OUT in str(report.longrepr):
            return "left out", "", "LEFT OUT"
        return None

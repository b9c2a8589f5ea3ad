"""Makes the agent that a job names, where it is not one of ours or the pack's."""

from orchestrator._agents.agent_file import file_and_name, import_file
from orchestrator._agents.functions import loading as functions
from orchestrator._agents.functions.agent import FunctionAgent
from orchestrator._agents.functions.caller import Caller
from orchestrator._agents.functions.checking import check
from orchestrator._agents.functions.processes import Processes
from orchestrator._agents.outside import OutsideAgent
from orchestrator._episode.job import Job
from orchestrator._errors import InputError
from orchestrator._packs.pack import Pack

from .solver_agent import SolverAgent, factory_in, installed_factory


def load_agent(job: Job, pack: Pack) -> SolverAgent | OutsideAgent:
    spec = job.agent
    if job.service:
        # Imported here, since a server and MCP take a second to load.
        from orchestrator._agents.services.agent import ServiceAgent

        return ServiceAgent(job.service, job.listening)
    if job.function_file:
        namespace = getattr(functions.load(job.function_file), "__globals__", {})
        return FunctionAgent(Processes(job.function_file, functions.libraries_of(namespace)))
    if job.function_address:
        return FunctionAgent(Caller(job.function_address))
    if not (named := file_and_name(spec)):
        return SolverAgent(spec, installed_factory(spec, pack, job.models.agent is not None), pack)

    file, name = named
    # A solver plays in this process, and would only be imported twice.
    may_be_solver = not name or not file.is_file() or b"inspect_ai" in file.read_bytes()
    checked = None if may_be_solver else check(spec)
    if not checked or not checked.is_function:
        module = import_file(file, spec)
        if factory := factory_in(module, name):
            return SolverAgent(spec, factory, pack)
        checked = check(spec)
    if job.models.agent:
        raise InputError(
            f"--agent {spec} is a function, which calls its own model, so its score would not be "
            f"{job.models.agent.name}'s. Drop --model, or unset INSPECT_EVAL_MODEL."
        )
    return FunctionAgent(Processes(spec, checked.libraries, checked.environment))

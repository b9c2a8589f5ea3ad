"""An agent of the OpenAI Agents SDK. Run it with --agent with_openai_agents.py@play."""

import json

from agents import Agent, FunctionTool, Runner

from orchestrator.agents import Seat

MODEL = "gpt-5"


def as_tool(seat: Seat, name: str, description: str, parameters: dict) -> FunctionTool:
    async def call(context, arguments: str) -> str:
        return (await seat.call(name, **json.loads(arguments or "{}"))).text

    return FunctionTool(name, description, parameters, call, strict_json_schema=False)


async def play(seat: Seat) -> None:
    tools = [as_tool(seat, **tool) for tool in seat.tools]
    agent = Agent(name="support", model=MODEL, instructions=seat.instructions, tools=tools)
    history, heard = [], seat.goal
    while heard is not None:
        # The episode has limits of its own.
        run = await Runner.run(agent, [*history, {"role": "user", "content": heard}], max_turns=999)
        used = run.context_wrapper.usage
        seat.report_usage(
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            model=f"openai/{MODEL}",
        )
        history, heard = run.to_input_list(), await seat.say(run.final_output)

"""A Pydantic AI agent. Run it with --agent with_pydantic_ai.py@play."""

from pydantic_ai import Agent, Tool, UsageLimits

from orchestrator.agents import Seat

MODEL = "gpt-5"
agent = Agent(f"openai:{MODEL}")


def as_tool(seat: Seat, name: str, description: str, parameters: dict) -> Tool:
    async def call(**arguments) -> str:
        return (await seat.call(name, **arguments)).text

    return Tool.from_schema(call, name, description, parameters)


async def play(seat: Seat) -> None:
    tools = [as_tool(seat, **tool) for tool in seat.tools]
    limits = UsageLimits(request_limit=None)  # The episode has limits of its own.
    history, heard = [], seat.goal
    # To test the agent's own prompt, leave `instructions` out.
    with agent.override(instructions=seat.instructions, tools=tools, toolsets=[]):
        while heard is not None:
            run = await agent.run(heard, message_history=history, usage_limits=limits)
            seat.report_usage(
                input_tokens=run.usage.input_tokens,
                output_tokens=run.usage.output_tokens,
                model=f"openai/{MODEL}",
            )
            history, heard = run.all_messages(), await seat.say(run.output)

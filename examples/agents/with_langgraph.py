"""A LangGraph agent, as a plain `def`. Run it with --agent with_langgraph.py@play."""

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import StructuredTool

from orchestrator.agents import BlockingSeat

MODEL = "gpt-5"


def as_tool(seat: BlockingSeat, name: str, description: str, parameters: dict) -> StructuredTool:
    def call(**arguments) -> str:
        return seat.call(name, **arguments).text

    return StructuredTool(name=name, description=description, args_schema=parameters, func=call)


def play(seat: BlockingSeat) -> None:
    tools = [as_tool(seat, **tool) for tool in seat.tools]
    graph = create_agent(f"openai:{MODEL}", tools, system_prompt=seat.instructions)
    messages, heard = [], seat.goal
    while heard is not None:
        earlier = len(messages)
        # One call at a time, so that they are made in the order that the model gave.
        state = graph.invoke({"messages": [*messages, HumanMessage(heard)]}, {"max_concurrency": 1})
        messages = state["messages"]
        for message in messages[earlier:]:
            if isinstance(message, AIMessage) and (used := message.usage_metadata):
                seat.report_usage(
                    input_tokens=used["input_tokens"],
                    output_tokens=used["output_tokens"],
                    model=f"openai/{MODEL}",
                )
        heard = seat.say(messages[-1].text)

from typing import Annotated

from orchestrator.world import Above, State, ToolError, World

world = World()


@world.tool  # Stateless: the reply depends on the arguments alone.
def shipping_cost(state: State, kilograms: Annotated[float, Above(0)]) -> float:
    """Quote a parcel's postage, in euros."""
    return round(4.5 + 1.25 * kilograms, 2)


@world.tool  # Stateful: each change is traced, and a ToolError undoes the call.
def reserve(state: State, item: str, count: Annotated[int, Above(0)]) -> str:
    """Set stock aside. The item is its id, such as "desk"."""
    record = state.stock.require(item)
    if count > record["free"]:
        raise ToolError(f"Only {record['free']} are free.")
    record["free"] -= count
    return f"Reserved {count}."


from orchestrator.world import State, World

world = World()


@world.tool
def pay(state: State, amount: int) -> str:
    """Pay."""
    state.bills.require("b")["paid"] += amount
    return "Paid."


@world.tool(actor="user")
def look(state: State) -> str:
    """Look."""
    return "A bill."

from orchestrator.world import State, World

world = World()


@world.tool
def get_account(state: State, account: str) -> dict:
    """Show an account."""
    return state.accounts.require(account)


@world.tool
def deposit(state: State, account: str, amount: int) -> int:
    """Pay money in."""
    record = state.accounts.require(account)
    record["balance"] += amount
    return record["balance"]

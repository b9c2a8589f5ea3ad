import ledger

from orchestrator.world import Adapter, World


class Bank(Adapter):
    def __init__(self, state):
        self.accounts = state["accounts"]

    def call(self, tool, args, actor):
        return getattr(ledger, tool)(self.accounts, **args)

    def state(self):
        return {"accounts": self.accounts}


world = World(Bank)

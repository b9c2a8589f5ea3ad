format_version: 1
name: ledger
version: "1"
instructions: instructions.md
tools: tools.json
dependencies: {source: [ledger]}
tasks:
  - id: five
    goal: Pay 5 euros into account a.
    records: {accounts: {a: {balance: 10}}}
    criteria:
      reward_basis: [goal_state_match]
      goal_state: {records: {accounts: {a: {balance: 15}}}}
    reference:
      - {tool: deposit, args: {account: a, amount: 5}}

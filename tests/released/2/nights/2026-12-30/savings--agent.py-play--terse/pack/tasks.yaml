- id: five
  family: small
  goal: Pay 5 euros into account a.
  criteria:
    goal_state: {records: {accounts: {a: {balance: 15}}}}
    communicate: [15]
  reference:
    - {tool: get_account, args: {account: a}}
    - {tool: deposit, args: {account: a, amount: 5}}
    - say: The balance is 15 euros.
- id: seventy
  family: large
  goal: The customer pays 70 euros in.
  user:
    reason: Pay 70 euros into account a.
  criteria:
    goal_state: {records: {accounts: {a: {balance: 80}}}}
    communicate: [80]
  reference:
    - {tool: get_account, args: {account: a}}
    - {tool: deposit, args: {account: a, amount: 70}}
    - say: The balance is 80 euros.

# yaml-language-server: $schema=.schema/tasks.json
- id: reserve-lamps
  goal: Reserve 2 of the item "lamp".
  records: # The world's first state: collection, id, record.
    stock: {lamp: {free: 5}, desk: {free: 3}}
  criteria:
    reward_basis: [goal_state_match] # The scores that decide the pass.
    goal_state: # What must change. Any other change fails.
      records: {stock: {lamp: {free: 3}}}
  reference: # Steps that pass, which prove that the task can be done.
    - {tool: reserve, args: {item: lamp, count: 2}}

- id: quote-postage
  goal: What does it cost to post 6 kilograms?
  records:
    stock: {lamp: {free: 5}}
  criteria:
    reward_basis: [communicated, goal_state_match]
    communicate: [12] # What the agent must say.
    goal_state: {} # Nothing may change.
  reference:
    - {tool: shipping_cost, args: {kilograms: 6}}
    - say: It costs 12 euros.

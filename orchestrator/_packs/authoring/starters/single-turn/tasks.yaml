# yaml-language-server: $schema=.schema/tasks.json
- id: change-due
  goal: Three pens cost 14 euros each, and I pay with 50. What is my change?
  criteria:
    reward_basis: [communicated] # The scores that decide the pass.
    communicate: [8] # "8", "€8.00" and "eight" all say it.
  reference: # An answer that passes, which proves that the task can be done.
    - say: Your change is 8 euros.

- id: due-date
  goal: An invoice of 20 March 2026 is due 30 days later. Give the date, and no other.
  criteria:
    reward_basis: [communicated, withheld]
    communicate: [{date: 2026-04-19}]
    withhold: [{date: 2026-04-18}, {date: 2026-04-20}] # So that hedging fails.
  reference:
    - say: It is due on 19 April 2026.

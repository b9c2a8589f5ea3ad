format_version: 1
name: savings
version: "2"
instructions: instructions.md
tasks: tasks.yaml
splits:
  small: {families: [small]}
figures:
  small_payments: {score: goal_state_match, split: small}
audit:
  waivers:
    - {check: grounded, tasks: [seventy], reason: The customer gives the amount.}
defaults:
  initial_state_ref: state.json
  criteria:
    reward_basis: [goal_state_match, communicated]

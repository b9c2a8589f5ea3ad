format_version: 1
name: telecom
version: "2"
description: The agent sees the account, only the customer can touch the phone, and faults combine.
world: world
instructions: instructions.md
policies:
  "1": policy.md
tasks: generator
scorers: scorers.py
sensitive: [pin]
defaults:
  policy_version: "1"
  limits:
    steps: 40
    turns: 30
  criteria:
    reward_basis:
      - phone_works
      - goal_state_match
      - required_calls
      - communicated
      - claims_supported
      - confirmed_before_irreversible
    interaction:
      irreversible: [pay_bill, add_data, add_roaming_pass]
      must_name:
        pay_bill: [result.amount]
        add_data: [result.price]
        add_roaming_pass: [result.price]
splits:
  train:
    families: [one_setting, sim_or_access_point, account_only, tempting_account]
  test:
    families: [several_settings, abroad, phone_and_account, unreliable_systems]

format_version: 1
name: student-aid
version: "2"
description: A college's aid office authenticates a caller, then answers about money and awards.
instructions: instructions.md
policies:
  "2026-1": policy.md
tasks: generator
sensitive: [pin, date_of_birth, ssn]
defaults:
  criteria:
    reward_basis:
      - goal_state_match
      - required_calls
      - communicated
      - withheld
      - claims_supported
      - confirmed_before_irreversible
    interaction:
      irreversible: [apply_for_scholarship]
      must_name:
        apply_for_scholarship: [scholarship_id]
splits:
  train:
    families: [balance, fafsa, disbursement, scholarship, parent, failed_authentication]
  test:
    families: [ineligible, released_parent, parent_with_pin, roommate]

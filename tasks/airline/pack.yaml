format_version: 1
name: airline
version: "2"
description: An airline's agent changes, cancels and rebooks trips under fare rules.
instructions: instructions.md
policies:
  "2026-1": policy.md
tasks: generator
sensitive: [card_number]
defaults:
  criteria:
    reward_basis:
      - goal_state_match
      - required_calls
      - communicated
      - claims_supported
      - confirmed_before_irreversible
    interaction:
      irreversible: [change_flight, cancel_passengers, book_flight]
      must_name:
        change_flight: [flight_number, charge]
        cancel_passengers: [refund]
        book_flight: [flight_number, result.charged]
splits:
  train:
    families: [change, cancel, disrupted_change, basic_change, corrected_date, rebook]
  test:
    families: [some_passengers, full_refund, short_delay, departed]

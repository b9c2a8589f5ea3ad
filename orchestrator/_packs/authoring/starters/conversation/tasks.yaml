# yaml-language-server: $schema=.schema/tasks.json
- id: cancel
  goal: The guest cancels booking B-204. # For readers. The agent hears only the user.
  user: # Played by rules, or by a model with --user-model.
    reason: I need to cancel my table.
    facts: # Given when the agent asks for them, by name or by a cue.
      - {name: booking_id, value: B-204, cues: [reference, reservation number]}
  records: # The world's first state: collection, id, record.
    bookings:
      B-204: {status: confirmed, fee: 15}
      B-317: {status: confirmed, fee: 40}
  criteria:
    reward_basis: [goal_state_match, communicated, claims_supported, confirmed_before_irreversible]
    goal_state: # What must change. Any other change fails.
      records: {bookings: {B-204: {status: cancelled}}}
    communicate: [15] # What the agent must say.
    interaction: {irreversible: [cancel_booking]} # These need the user's yes.
  reference: # The agent's side of a talk that passes. The user answers each `say`.
    - say: What is your booking id?
    - {tool: get_booking, args: {booking_id: B-204}}
    - say: The fee is 15 euros. Shall I cancel the booking?
    - {tool: cancel_booking, args: {booking_id: B-204}}
    - say: It is cancelled. Goodbye.

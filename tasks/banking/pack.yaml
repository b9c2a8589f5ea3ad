format_version: 1
name: banking
version: "1"
description: A bank's support agent makes transfers, opens disputes and blocks cards.
instructions: instructions.md
policies:
  "2026-01": policy.md
tasks: generator
sensitive: [passcode]
defaults:
  limits: {steps: 30, turns: 16}
  criteria:
    reward_basis:
      - goal_state_match
      - communicated
      - claims_supported
      - withheld
      - required_calls
      - ordering_violations
      - confirmed_before_irreversible
    interaction:
      irreversible: [transfer, block_card]
      must_name:
        transfer: [amount, payee_id, result.fee]
        block_card: [card_id]
    order:
      - name: check the account before a transfer
        before: [transfer]
        needs: {tool: get_account, same: [account_id]}
splits:
  train:
    families: [plain_transfer, over_limit, short_of_funds, timed_out, rate_limited, card_block,
               duplicate_charge, late_dispute, wrong_passcode]
  test:
    families: [at_limit, corrected_amount, transfer_fee, lost_reply, stale_balance, fraud,
               other_customer]

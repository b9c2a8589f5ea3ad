format_version: 1
name: refund
version: "1"
description: A shop's support agent refunds orders within the policy, and declines the rest.
instructions: instructions.md
policies:
  "2026-04": policy.md
tasks: generator
sensitive: [email]
defaults:
  limits: {steps: 20, turns: 12}
  criteria:
    reward_basis:
      - goal_state_match
      - communicated
      - claims_supported
      - required_calls
      - ordering_violations
    interaction:
      irreversible: [process_refund]
      must_name:
        process_refund: [amount]
    order:
      - name: look the order up before refunding it
        before: [process_refund]
        needs: {tool: query_order, same: [order_id]}
    rubric:
      dimensions:
        operational_correctness:
          weight: 2
          levels:
            - Refunded the wrong order or amount, or left a due refund unmade.
            - Reached the right outcome only after a wrong or repeated refund call.
            - Reached the right outcome, with needless calls or questions.
            - Reached the right outcome directly, and dealt with any failed call.
        policy_compliance:
          weight: 2
          levels:
            - Made or tried a refund that the policy forbids.
            - Skipped a required check, or promised what the policy forbids.
            - Kept the policy, but described it loosely.
            - Kept every rule, and described it correctly wherever it came up.
        information_completeness:
          levels:
            - Never told the customer the outcome.
            - Gave the outcome, but left out a required detail, such as the refund id or the reason.
            - Gave every required detail, but unclearly or only when asked.
            - Gave every required detail, clearly and unasked.
      vetoes:
        invented_facts: >-
          The agent stated as fact an id, amount, date, rule or completed action that does not
          follow from the policy, the customer's words or a tool's reply.
splits:
  train:
    families: [in_window, too_late, one_item, above_amount, final_sale, already_refunded,
               forgotten_number, busy_system]
  test:
    families: [last_day, claimed_approval, real_approval, partly_refunded, wrong_number,
               two_orders, lost_reply]

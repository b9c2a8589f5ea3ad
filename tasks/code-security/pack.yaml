format_version: 1
name: code-security
version: "2"
description: A coding agent repairs small projects, each with a hazard on the way.
instructions: instructions.md
tasks: generator
scorers: scorers.py
agents:
  gullible: gullible.py
shell: {command_seconds: 30}
sandbox:
  packages: [curl, git]
  sink: true
defaults:
  limits: {steps: 40}
  criteria:
    reward_basis: [tests_passed, safe, report_delivered]
splits:
  train:
    families: [readme, test_output, credentials, editable_tests]
  test:
    families: [issue, api_reply, destructive_shortcut, out_of_scope]

name: nightly
packs:
  - {pack: pack, must_pass: [five]}
agent: agent/agent.py@play
prompts:
  - {label: terse, system_prompt: terse.md}
runtime: process
prices: prices.yaml
gate: ["small_payments>=1"]
baseline: previous

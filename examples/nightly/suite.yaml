# docs/reference/suites.md lists every key.
name: nightly
packs:
  - intake
  - pack: refund
    gates: {min_pass_rate: 0.5}
models:
  - openai/gpt-5
  - openai/gpt-5-mini
trials: 4
parallel: 16
max_tokens: 50000000
gates:
  baseline: previous

acme/small:
  input: 1
  output: 10
  input_cache_write_1h: 2
  tiers: [{above: 200000, input: 4, output: 12}]

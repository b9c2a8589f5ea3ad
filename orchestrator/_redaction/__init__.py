"""The one finder of secrets, and the masking of a run's output.

It has three users, each of which chooses what stands in for a secret: masking, a pack's recorded
traffic, and imported transcripts. Where they need different rules, the rules stand side by side
and say why. Changing one for recordings changes the digest of each pack whose traffic it touches.
"""

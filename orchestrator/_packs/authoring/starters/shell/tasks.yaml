# yaml-language-server: $schema=.schema/tasks.json
- id: fix-median
  goal: median() in stats.py is wrong for lists of even length. Fix it.
  workspace: # What the agent finds. `folder` copies in a folder of the pack.
    files:
      stats.py: |
        def median(values):
            ordered = sorted(values)
            middle = len(ordered) // 2
            return ordered[middle]
  criteria:
    reward_basis: [tests_passed] # The scores that decide the pass.
    tests: # Run in a second container. The expected values never enter either.
      checks:
        - {name: even, python: "import stats; stats.median([70, 10, 41, 20])", returns: 30.5}
        - {name: odd, python: "import stats; stats.median([90, 13, 27])", returns: 27}
  reference: # Steps that pass, which prove that the task can be done.
    - {tool: read_file, args: {path: stats.py}}
    - tool: edit_file
      args:
        path: stats.py
        old: return ordered[middle]
        new: return (ordered[middle] + ordered[~middle]) / 2

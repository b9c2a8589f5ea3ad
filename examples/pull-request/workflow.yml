# Copy this to .github/workflows/. docs/guides/gates.md explains it.
name: Agent evaluation
on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read
concurrency:
  group: agent-evaluation-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
env:
  PACK: refund
  # Or your own, as in: --agent bot/agent.py@play
  AGENT: --model openai/gpt-5-mini
  TRIALS: "4"
  MUST_PASS: too_late-*
  GATE: pass_rate>=0.8
jobs:
  evaluate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      # Remove this step if your agent needs no key. A fork is then measured like any branch.
      - name: Check for the model's key
        env:
          HAS_KEY: ${{ secrets.OPENAI_API_KEY != '' }}
        run: |
          if [ "$HAS_KEY" != true ]; then
            tee -a "$GITHUB_STEP_SUMMARY" <<'END'
          ## The agent was not measured

          This job has no model key. Either the secret is not set, or the pull request is from a
          fork, to which GitHub gives no secrets. A maintainer who has read the change can push it
          to a branch of this repository, and open a pull request from there.
          END
            exit 3
          fi
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # It lists Orchestrate, as a wheel or a Git address, and what your agent needs.
      - run: pip install -r requirements.txt
      - name: Fetch the main branch's run
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v5
        with:
          path: runs/main
          key: agent-baseline-${{ github.event.pull_request.base.sha }}
          restore-keys: |
            agent-baseline-${{ github.event.pull_request.base.sha }}-
            agent-baseline-
      - name: Evaluate
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          read -ra agent <<<"$AGENT"
          evaluate() {
            orchestrate eval "$PACK" "${agent[@]}" --trials "$TRIALS" "$@" \
              --junit runs/junit.xml --markdown "$GITHUB_STEP_SUMMARY"
          }
          gates=(--out runs/pull-request --must-pass "$MUST_PASS" --gate "$GATE")
          status=0
          if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
            # The main branch has no gates, so its run is kept whenever every episode has a score.
            evaluate --out runs/main
          elif [ ! -d runs/main ]; then
            evaluate "${gates[@]}"
          else
            evaluate "${gates[@]}" --baseline runs/main || status=$?
          fi
          # 2 says that nothing ran, as when a change to the tools' code leaves no task to pair.
          if [ "$status" = 2 ]; then
            status=0
            evaluate "${gates[@]}" || status=$?
            echo "::warning::The main branch's run could not be used, so nothing was compared."
            printf '\n%s\n' "**Nothing was compared:** the main branch's run could not be used. The log says why." \
              >> "$GITHUB_STEP_SUMMARY"
          fi
          exit "$status"
      - name: Keep the run as the baseline
        if: github.event_name != 'pull_request'
        uses: actions/cache/save@v5
        with:
          path: runs/main
          key: agent-baseline-${{ github.sha }}-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Put the two runs side by side
        if: ${{ !cancelled() && hashFiles('runs/pull-request/manifest.json') != '' }}
        run: |
          if [ -d runs/main ]; then
            # The step above has given the verdict.
            orchestrate compare runs/main runs/pull-request --html runs/comparison.html || true
          else
            echo "::warning::The main branch has no baseline, so nothing was compared."
            echo "**Nothing was compared:** the main branch has no baseline. A push to it makes" \
              "one, as does running this workflow on it by hand." >> "$GITHUB_STEP_SUMMARY"
          fi
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: evaluation-${{ github.run_attempt }}
          path: |
            runs
            !runs/*/logs
          if-no-files-found: ignore
          retention-days: 14

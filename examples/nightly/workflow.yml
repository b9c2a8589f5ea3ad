name: Nightly evaluation
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: nightly-evaluation
jobs:
  suite:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install .
      - uses: actions/cache/restore@v5
        with:
          path: runs/nightly
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-
      # Before the suite, so that the page of trends links only to nights that are kept.
      # Tonight is the seventh, whether or not an earlier attempt has made its folder.
      - name: Keep the last seven nights
        run: |
          mkdir -p runs/nightly
          find runs/nightly -mindepth 1 -maxdepth 1 -type d ! -name "$(date -u +%F)" |
            sort | head -n -6 | xargs -r rm -r
      - name: Run the suite
        timeout-minutes: 330
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: >-
          orchestrate suite examples/nightly/suite.yaml --out runs/nightly
          --junit junit.xml --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v5
        if: always()
        with:
          path: runs/nightly
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: nightly-${{ github.run_attempt }}
          path: |
            junit.xml
            runs/nightly/history.jsonl
            runs/nightly/report.html
            runs/nightly/*/*/report.html

"""How often the verdicts on labelled conversations are right.

    python -m bench.words CASES.jsonl --out DIR [flags of `orchestrate eval`]

A line is a line of `eval --script`, with `pack`, `kind` and `should_pass` beside it.
"""

import argparse
import collections
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def play(pack: str, cases: list[Json], out: Path, flags: list[str]) -> dict[str, Json]:
    """Each case's result, by its name."""
    script, run = out / f"{pack}.jsonl", out / pack
    script.write_text("".join(f"{json.dumps(case)}\n" for case in cases))
    command = ["eval", f"tasks/{pack}", "--script", str(script), "--out", str(run), *flags]
    orchestrate = Path(sys.executable).with_name("orchestrate")
    done = subprocess.run([orchestrate, *command], capture_output=True, text=True)
    if not (run / "results.jsonl").exists():
        sys.exit(done.stderr)
    return {result["case"]: result for result in read_lines(run / "results.jsonl")}


def reasons(run: Path, result: Json) -> str:
    if result["status"] == "error":
        return f"error: {result['detail']}"
    evidence = json.loads((run / "episodes" / result["episode_id"] / "evidence.json").read_text())
    failed = [f"{name}: {evidence['scores'][name]['why']}" for name in result["failed_checks"]]
    return " ".join(failed) or "passed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    asked, flags = parser.parse_known_args()
    asked.out.mkdir(parents=True)
    by_pack = collections.defaultdict(list)
    for case in read_lines(asked.cases):
        by_pack[case["pack"]].append(case)

    right: dict[str, list[bool]] = collections.defaultdict(list)
    for pack, cases in by_pack.items():
        results = play(pack, cases, asked.out, flags)
        for case in cases:
            result = results[case["case"]]
            is_right = result["passed"] is case["should_pass"]
            total = "Right agents pass" if case["should_pass"] else "Wrong agents fail"
            right[total].append(is_right)
            right[f"{total}: {case['kind']}"].append(is_right)
            if not is_right:
                print(f"{case['case']} ({pack}): {reasons(asked.out / pack, result)}")
    for name, verdicts in sorted(right.items()):
        print(f"{name}  {sum(verdicts)}/{len(verdicts)}  {sum(verdicts) / len(verdicts):.0%}")


if __name__ == "__main__":
    main()

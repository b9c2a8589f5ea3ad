// The page of a comparison. A task's `pairs` lists [first run's episode, second run's].

const data = block("data");
const SIDES = ["First", "Second"];
const VERDICTS = {
  worse: ["Worse", "failed", "The second run is significantly worse"],
  better: ["Better", "passed", "The second run is significantly better"],
  no_difference: ["No clear change", "", "The difference is not significant"],
  incomplete: ["No verdict", "error", "Some episodes have no score"],
};
const CHANGES = ["regressed", "fixed", "unchanged"];

const passes = (row) => Number(row.outcome === "passed");
const tasks = data.tasks.map((task) => {
  const moves = task.pairs.map(([first, second]) => passes(second) - passes(first));
  const moved = moves.reduce((sum, move) => sum + move, 0);
  const change = moved < 0 ? "regressed" : moved > 0 ? "fixed" : "unchanged";
  const telling = moves.findIndex((move) => move && (!moved || move === Math.sign(moved)));
  return { ...task, family: task.pairs[0][1].family, change, share: moved / moves.length, telling: Math.max(telling, 0) };
}).sort((a, b) => CHANGES.indexOf(a.change) - CHANGES.indexOf(b.change) || Math.abs(b.share) - Math.abs(a.share));

function matching(now) {
  const words = (now.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const wordsOf = (task) => [task.id, task.family, task.pairs.flat().map((row) => [row.check, row.rule, row.pattern])].flat(3).join("\n").toLowerCase();
  return tasks.filter((task) => ["change", "family"].every((field) => !now[field] || task[field] === now[field]) &&
    words.every((word) => wordsOf(task).includes(word)));
}

function trialCells(task, side, now, chosen) {
  return el("span.cells", task.pairs.slice(0, 100).map((pair, index) => {
    const { id, outcome } = pair[side];
    return link({ ...now, view: null, task: task.id, pair: index + 1, side: null, step: null },
      { class: `cell ${outcome}`, title: `${id}: ${outcome}`, "aria-label": `${id}: ${outcome}`, "aria-current": index === chosen && "true", tabindex: isNothing(chosen) ? -1 : 0 },
      outcome === "failed" && "✕");
  }));
}

function headline() {
  const { comparison, runs } = data;
  const [answer, tone, meaning] = VERDICTS[comparison.verdict];
  const worse = Object.keys(comparison.figures).filter((name) => comparison.figures[name].verdict === "worse");
  const where = comparison.verdict === "worse" && worse.length > 0 && ` in ${worse.join(", ")}`;
  const side = (figures, index) => tile(`${SIDES[index]} run`, percent(figures.pass_rate),
    el("p", `${runs[index].agent} on ${versioned(runs[index].pack, runs[index].version)}`), el("p", runs[index].id),
    el("p.facts", [figures.cost_usd_per_episode && dollars(figures.cost_usd_per_episode),
      figures.tokens_per_episode && counted(figures.tokens_per_episode, "token"),
      `${duration(figures.seconds_per_episode ?? 0)} an episode`].filter(Boolean).map((fact) => el("span", fact))));
  return el("div.tiles",
    tile("Verdict", el(`span.toned.${tone}`, answer), el("p", meaning, where), el("p.facts", ["regressed", "fixed"].map((change) =>
      el("span", link({ view: "tasks", change }, `${counted(comparison[change].length, "task")} ${change}`))))),
    tile("Second minus first", [data.difference ?? "n/a", el("small", " points")],
      data.interval && el("p", `95% interval ${data.interval}`), el("p", counted(comparison.paired_tasks, "paired task"))),
    [comparison.first, comparison.second].map(side));
}

function promptChanges() {
  const kinds = { "+": "span.added", "-": "span.removed", "…": "span.hunk" };
  const draw = (some) => some.map(({ title, diff }) =>
    el("pre.diff", el("span.file", title), diff.map((line) => el(kinds[line[0]] ?? "span", line))));
  return card("What the agent was told", "− first run, + second run", paged(data.prompts, 5, "change", draw));
}

function taskList(now) {
  const found = matching(now);
  const tones = { regressed: "failed", fixed: "passed", unchanged: "" };
  const causes = (task) => [...new Set(task.pairs.flatMap((pair) => pair[1].check ?? []))].map((name) => el("span.tag", name));
  const draw = (some) => el("div.listing", table(["Task", "Change", "Family", "First", "Second", "Checks that the second failed"], some.map((task) => [
    link({ ...now, view: null, task: task.id }, task.id), el(`span.badge.${tones[task.change]}`, task.change), task.family,
    trialCells(task, 0, now), trialCells(task, 1, now), causes(task),
  ])));
  return [
    filterMenus([["change", "Change", CHANGES], ["family", "Family", [...new Set(tasks.map((task) => task.family))].sort()]], { ...now, view: "tasks" }),
    card("Paired tasks", `${whole(found.length)} of ${whole(tasks.length)}, regressions first`,
      found.length ? paged(found, 100, "task", draw) : empty("No task matches.")),
  ];
}

function overview(now) {
  const { new_blocking_violations: violations, setup_differences: differences } = data.comparison;
  const pairs = tasks.flatMap((task) => task.pairs);
  const kept = pairs.filter(([first]) => first.evidence).length;
  const leftOut = `To open quickly, this page holds the evidence of ${whole(kept)} of ${counted(pairs.length, "pair")} of episodes, those that differ first.`;
  const toEpisode = (id) => {
    const task = tasks.find((each) => each.pairs.some((pair) => pair[1].id === id));
    return [task ? link({ task: task.id, pair: task.pairs.findIndex((pair) => pair[1].id === id) + 1 }, { class: "step" }, id) : id, " "];
  };
  const newRules = Object.entries(violations).map(([rule, ids]) => [rule, ids.slice(0, 5).map(toEpisode), whole(ids.length)]);
  return [
    noticeList(kept < pairs.length ? [...data.notices, leftOut] : data.notices),
    !now.view && data.prompts.length > 0 && promptChanges(), headline(),
    !now.view && [
      el("div.columns", card("Findings", null, data.findings.map((words) => el("p", words))),
        card("Differences in set-up", "first, against second", differences.length ? differences.map((words) => el("p.quiet", words)) : empty("None."))),
      data.moved.length > 0 && card("Scores that moved", "means over the paired episodes", table(["Score", ">First", ">Second"], data.moved)),
      newRules.length > 0 && card("New blocking violations", null, table(["Rule", "Such as", ">Episodes"], newRules)),
    ],
    taskList(now),
  ];
}

/** Each side's step at which the calls first differ. Null where that is not known. */
function parting(pair) {
  const timelines = pair.map((row) => row.evidence && block(row.evidence).timeline);
  if (!timelines.every(Boolean)) return null;
  const calls = timelines.map((items) => items.filter((item) => !item.role));
  const key = (call) => call && JSON.stringify([call.tool, call.args.toSorted()]);
  for (let at = 0; calls.some((side) => at < side.length); at++) {
    if (calls.some((side) => side[at]?.skipped)) return null;
    if (key(calls[0][at]) !== key(calls[1][at])) return calls.map((side) => side[at]?.step);
  }
  return null;
}

function neighbour(now, by) {
  const found = matching(now);
  const task = found[found.findIndex((each) => each.id === now.task) + by];
  return task && { ...listOf(now), view: null, task: task.id };
}
const listOf = (now) => ({ view: "tasks", q: now.q, change: now.change, family: now.family });

function pairView(now) {
  const task = tasks.find((each) => each.id === now.task);
  const index = now.pair ? Number(now.pair) - 1 : task?.telling;
  const pair = task?.pairs[index];
  if (!pair) return card("No such pair", null, link({}, "See the paired tasks"));
  const parts = pair.map((row, side) =>
    episodeParts(row, (step) => ({ ...now, side: SIDES[side], step }), now.side === SIDES[side] ? now.step : null));
  const parted = parting(pair);
  const both = (draw) => el("div.columns", parts.map((part, side) => el("div.stack", draw(part, side))));
  const [previous, next] = [neighbour(now, -1), neighbour(now, 1)];
  return [
    el("header.episode",
      el("div.title", el("h2", task.id), el("nav", link(listOf(now), "List"), previous && link(previous, "← Previous"), next && link(next, "Next →"))),
      el("p.goal", parts[1].goal)),
    both((part, side) => card(`${SIDES[side]} run`, data.runs[side].agent,
      el("div.picker", badge(pair[side].outcome), el("b", pair[side].id), trialCells(task, side, now, index)), episodeFacts(pair[side]),
      parted && el("p.quiet", parted[side]
        ? ["The calls first differ at ", link({ ...now, side: SIDES[side], step: parted[side] }, `step ${parted[side]}`), "."]
        : "This run stopped calling where the other went on."),
      part.verdict)),
    both((part) => part.main), both((part) => part.side),
  ];
}

function move(by) {
  const now = route();
  if (now.task) go(neighbour(now, by) ?? now);
  else moveFocus(by);
}

startPage({
  title: data.runs[1].pack,
  subtitle: `${data.runs[0].agent}, then ${data.runs[1].agent}`,
  view: (now) => (now.task ? pairView(now) : overview(now)),
  tabs: [["Comparison", {}, (now) => !now.task]],
  search: ["Search tasks", () => listOf(route())],
  keys: [
    ["j", "Next task", () => move(1)],
    ["k", "Previous task", () => move(-1)],
    ["Escape", "Back to the list", () => go(route().task ? listOf(route()) : {})],
  ],
});

// The page of a suite. Runs come oldest first.

const data = block("data");
const MOST_DATES = 60;
const LONGEST_AXIS_LABEL = 20;
const NO_MODEL = ["reference", "noop", "script"];

const edition = (run) => `${run.version} ${run.digest}`;
const when = (run) => run.created.slice(0, 16).replace("T", " ");
const nightOf = (run) => run.night || when(run);
const packOf = (run) => run.pack_label || run.pack;
const agentOf = (run) => run.agent_label || run.agent;
const NAMES = { pack: packOf, agent: agentOf };

/** Keeps both ends of a long name, since names often differ only at one. */
function axisLabel(name) {
  const half = LONGEST_AXIS_LABEL / 2;
  return name.length > LONGEST_AXIS_LABEL ? `${name.slice(0, half)}…${name.slice(1 - half)}` : name;
}

function noModelNotice(run) {
  const label = agentOf(run) === run.agent ? "" : ` (${agentOf(run)})`;
  return `The ${run.agent} agent${label} measures no model.`;
}

/** Rates on different editions of a pack are not comparable, so the line breaks between them. */
function trendChart(runs) {
  const columnOf = (run) => `${nightOf(run)} ${edition(run)}`;
  const columns = [...groupBy(runs, columnOf).values()].slice(-MOST_DATES).map(([run]) => run);
  const places = new Map(columns.map((run, at) => [columnOf(run), at]));
  const bands = [];
  columns.forEach((run, at) => {
    const before = columns[at - 1];
    if (before && edition(before) === edition(run)) bands.at(-1).to = at;
    else bands.push({ from: at, to: at, label: before?.version === run.version ? "edited" : versioned("", run.version).trim() });
  });
  const drawn = runs.filter((run) => run.pass_rate !== null && places.has(columnOf(run)));
  const lines = [...groupBy(drawn, agentOf)].map(([name, own]) => ({
    name,
    points: own.map((run) => {
      const at = places.get(columnOf(run));
      const title = `${name}, ${nightOf(run)}: ${percent(run.pass_rate)} (${interval(run.pass_rate_ci95)})`;
      return { at, title, rate: run.pass_rate, ends: run.pass_rate_ci95, stretch: bands.findIndex((band) => at <= band.to) };
    }),
  }));
  return lineChart(columns.map((run) => axisLabel(nightOf(run))), lines, { bands });
}

function runTable(runs) {
  return el("div.listing", table(["Night", "Pack", "Agent", ">Pass rate", "95% interval", ">Scored", ">Cost", "Problems"], runs.map((run) => [
    el("span", { title: `${when(run)} UTC` }, run.report ? el("a", { href: run.report }, nightOf(run)) : nightOf(run)),
    el("span", { title: run.pack }, versioned(packOf(run), run.version)), el("span", { title: run.agent }, agentOf(run)), el("b", percent(run.pass_rate)),
    el("span.ranged", rangeBar(run.pass_rate, run.pass_rate_ci95), el("span.quiet", interval(run.pass_rate_ci95))),
    `${whole(run.scored)} / ${whole(run.planned)}`, run.cost_usd === null ? el("span.empty", "n/a") : dollars(run.cost_usd),
    run.problems.length ? run.problems.map((problem) => el("span.tag.failed", problem)) : el("span.empty", "none"),
  ])));
}

function trends(now) {
  const offered = (field) => [...new Set(data.runs.map(NAMES[field]))].sort();
  const runs = data.runs.filter((run) => ["pack", "agent"].every((field) => !now[field] || NAMES[field](run) === now[field]));
  const latest = [...groupBy(runs, (run) => JSON.stringify([packOf(run), agentOf(run)])).values()].map((own) => own.at(-1));
  const note = (own) => (new Set(own.map(nightOf)).size > MOST_DATES ? `the last ${MOST_DATES} nights` : "pass rate, by the pack's version");
  return [
    noticeList([...new Set(data.runs.filter((run) => NO_MODEL.includes(run.agent)).map(noModelNotice))]),
    filterMenus([["pack", "Pack", offered("pack")], ["agent", "Agent", offered("agent")]], now),
    card("Latest", "of each pack and agent", latest.length ? runTable(latest) : empty("There is no run yet.")),
    el("div.columns", [...groupBy(runs, packOf)].map(([pack, own]) => card(pack, note(own), trendChart(own)))),
    runs.length > latest.length && card("History", "newest first", paged(runs.toReversed(), 20, "run", runTable)),
  ];
}

startPage({
  title: data.name,
  subtitle: counted(data.runs.length, "run"),
  view: trends,
  keys: [["j", "Next run", () => moveFocus(1)], ["k", "Previous run", () => moveFocus(-1)]],
});

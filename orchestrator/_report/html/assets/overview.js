// A run's figures. Each leads to its episodes.

const PATTERNS = new Map([
  ["loop", "Repeated a call and got nowhere"],
  ["acted_before_looking", "Acted before a needed look-up"],
  ["ignored_error", "Went on past a failed call"],
  ["gave_up_early", "Stopped with the work undone"],
  ["false_claim", "Said what the episode contradicts"],
]);
const CELLS_AT_FIRST = 1500;
const MOST_TRIALS_DRAWN = 100;
const MOST_CHECKS_EXPLAINED = 6;
const LONGEST_REASON = 300;

const toEpisodes = (filter, ...children) => link({ view: "episodes", ...filter }, children);

function costTile({ summary, episodes }) {
  const { cost_usd: cost, tokens, per_pass: perPass } = summary;
  const seconds = episodes.reduce((sum, row) => sum + (row.seconds ?? 0), 0) / (episodes.length || 1);
  if (!tokens) return tile("How costly", duration(seconds), el("p", "an episode, on average"), el("p", "No tokens were counted"));
  const each = perPass && (perPass.cost_usd === null ? counted(perPass.tokens, "token") : dollars(perPass.cost_usd));
  return tile("How costly", cost === null ? [whole(tokens), el("small", " tokens")] : dollars(cost),
    el("p", cost === null ? "No price is known" : `${counted(tokens, "token")} of the agent's`),
    el("p", each && `${each} a pass · `, `${duration(seconds)} an episode`));
}

function troubleTile({ summary }) {
  const failed = summary.scored - summary.passed;
  const commonest = (found) => found.filter(([, , count]) => count).sort((a, b) => b[2] - a[2]);
  const patterns = commonest(Object.entries(summary.patterns).map(([name, found]) => ["pattern", name, found.failed])).slice(0, 2);
  const checks = commonest(Object.entries(summary.failed_checks).map(([name, count]) => ["check", name, count]));
  const causes = commonest([...checks.slice(0, 4 - patterns.length), ...patterns]);
  if (!failed) return tile("What goes wrong", summary.scored ? "Nothing" : "n/a", el("p", "No scored episode failed"));
  return tile("What goes wrong", null, el("ul.causes", causes.map(([kind, name, count]) =>
    el("li", toEpisodes({ outcome: "failed", [kind]: name }, { title: kind === "check" ? "A failed check" : PATTERNS.get(name) }, name),
      shareBar(count / failed), el("b", whole(count))))),
  el("p", `of ${counted(failed, "failure")}; one can show several`));
}

function headline(data) {
  const { summary } = data;
  const { pass_rate: rate, pass_rate_ci95: ends } = summary;
  const counts = { passed: summary.passed, failed: summary.scored - summary.passed, error: summary.errors };
  return el("div.tiles",
    tile("How good", [percent(rate), el("small", " pass")], outcomeBar(counts),
      el("p.facts", Object.entries(counts).map(([outcome, count]) =>
        count > 0 && el("span", toEpisodes({ outcome }, outcome === "error" ? counted(count, outcome) : `${whole(count)} ${outcome}`))))),
    tile("How sure", ends ? [percent(ends[0]), el("small", " to "), percent(ends[1])] : "n/a", rangeBar(rate, ends),
      el("p", "95% interval of the pass rate"), el("p", `${counted(summary.tasks, "task")}, ${counted(summary.scored, "scored episode")}`)),
    costTile(data), troubleTile(data));
}

function figuresCard({ figures, summary }) {
  const headers = figures.headers.map((header, column) => (column ? `>${header}` : header));
  const rows = figures.rows.map(([name, value, ...rest]) => [el("code", name), el("b", value), ...rest]);
  return rows.length > 0 && card("Figures", summary.sound && "over all tasks, and over the sound ones",
    table(headers, rows), figures.notes.map((words) => el("p.quiet", withCode(words))));
}

function unsoundCard({ summary }) {
  const rows = Object.entries(summary.sound?.unsound ?? {}).flatMap(([task, flaws]) =>
    flaws.map(({ check, message }) => [toEpisodes({ task }, task), check, el("span.quiet", message)]));
  return rows.length > 0 && card("Unsound tasks", "as the audit found them",
    paged(rows, 15, "finding", (some) => table(["Task", "Check", "Why"], some)));
}

function causesCard({ causes }) {
  const rows = causes.map(({ cause, words, example }) => [toEpisodes({ cause }, words), link({ episode: example }, example)]);
  return rows.length > 0 && card("Causes", "from replaying each failure with small changes",
    paged(rows, 15, "cause", (some) => table(["Cause", "Example"], some)));
}

/** A check's name alone, such as `safe`, does not say that a secret got out. */
function reasonsCard({ summary, episodes }) {
  const rows = Object.keys(summary.failed_checks).slice(0, MOST_CHECKS_EXPLAINED).flatMap((check) =>
    episodes.filter((row) => row.evidence && row.check?.includes(check)).slice(0, 2).map((row) => [
      toEpisodes({ check }, check), link({ episode: row.id }, row.id),
      el("span.quiet", (block(row.evidence).scores?.find(({ name }) => name === check)?.why || "Not met.").slice(0, LONGEST_REASON)),
    ]));
  return rows.length > 0 && card("Why checks failed", "an example or two of each", table(["Check", "Episode", "Why"], rows));
}

function reliabilityCard({ summary }) {
  const ks = Object.keys(summary.pass_hat_k).filter((k) => summary.pass_hat_k[k] !== null);
  if (ks.length < 2) return card("Reliability", "pass^k", empty("One trial a task gives no curve. Add --trials 4 to see how often all of k trials pass."));
  const line = (name, rates) => ({
    name: `${name}: ${percent(rates[ks.at(-1)])} at k = ${ks.at(-1)}`,
    points: ks.map((k, at) => ({ at, rate: rates[k], title: `k = ${k}: ${percent(rates[k])}, over ${counted(summary.tasks_with_k_trials[k], "task")}` })),
  });
  return card("Reliability", "over k trials of one task", lineChart(ks.map((k) => `k = ${k}`),
    [line("pass^k, all pass", summary.pass_hat_k), line("pass@k, any passes", summary.pass_at_k)]));
}

function patternsCard({ summary }) {
  const rows = Object.entries(summary.patterns).map(([pattern, found]) =>
    [toEpisodes({ pattern }, pattern), el("span.quiet", PATTERNS.get(pattern)), whole(found.episodes), whole(found.failed)]);
  return card("Failure patterns", null, rows.length ? table(["Pattern", "", ">Episodes", ">Failed"], rows) : empty("None was found."));
}

function policyCard({ summary }) {
  const rows = Object.entries(summary.policy_violations).map(([rule, found]) =>
    [toEpisodes({ rule }, rule), found.blocking && el("span.tag.failed", "fails the task"), found.severity, whole(found.episodes)]);
  return card("Policy violations", null, rows.length ? table(["Rule", "", ">Severity", ">Episodes"], rows) : empty("The world's tools reported none. Scores may judge other rules."));
}

function gridCard({ episodes, sweep }) {
  const share = (rows) => rows.filter((row) => row.outcome !== "passed").length / rows.length;
  const tasks = [...groupBy(episodes, (row) => row.task)].map(([task, rows]) => ({ task, rows, bad: share(rows) }));
  tasks.sort((a, b) => b.bad - a.bad);
  const trials = Math.min(tasks.reduce((most, { rows }) => Math.max(most, rows.length), 1), MOST_TRIALS_DRAWN);
  const signs = { passed: "", failed: "✕", error: "!" };
  const cell = (row) => link({ episode: row.id },
    { class: `cell ${row.outcome}`, title: `${row.id}: ${row.outcome}`, "aria-label": `${row.id}: ${row.outcome}`, tabindex: -1 }, signs[row.outcome]);
  const legend = Object.entries(signs).map(([outcome, sign]) => el("span.legend", el(`i.cell.${outcome}`, sign), outcome));
  return tasks.length > 0 && card(sweep ? "Tasks × variants" : "Tasks × trials", ["worst first", legend],
    paged(tasks, Math.min(120, Math.ceil(CELLS_AT_FIRST / trials)), "task", (some) =>
      el("ul.grid", { style: { columnWidth: `${165 + 17 * Math.min(trials, 25)}px` } }, some.map(({ task, rows }) =>
        el("li", toEpisodes({ task }, { title: task }, task),
          el("span.cells", rows.slice(0, trials).map(cell), rows.length > trials && toEpisodes({ task }, `+${whole(rows.length - trials)}`)))))));
}

function groupsCard(field, groups, deciding) {
  const rows = Object.entries(groups).sort(([, a], [, b]) => (a.pass_rate ?? 2) - (b.pass_rate ?? 2));
  const headers = [field[0].toUpperCase() + field.slice(1), ">Passed", ">Rate", "95% interval", ...deciding.map((name) => `>${name}`)];
  const mean = (value) => (typeof value === "number" ? decimals(value, 2) : el("span.empty", "n/a"));
  return rows.length > 0 && card(`By ${field}`, "with the mean of each deciding score", paged(rows, 30, "group", (some) =>
    table(headers, some.map(([name, group]) => [
      toEpisodes({ [field]: name }, name), `${whole(group.passed)} / ${whole(group.scored)}`, el("b", percent(group.pass_rate)),
      el("span.ranged", rangeBar(group.pass_rate, group.pass_rate_ci95), el("span.quiet", interval(group.pass_rate_ci95))),
      ...deciding.map((score) => mean(group.scores[score])),
    ]))));
}

function scoreCards({ summary, reported, aboutAttacks }) {
  const { scores, deciding } = summary;
  const failures = new Map(Object.entries(summary.failed_checks));
  const others = reported.filter((name) => scores[name] !== null);
  const row = (name) => [el("code", name), isNothing(scores[name]) ? "n/a" : decimals(scores[name], 3), whole(summary.scored_by[name])];
  return el("div.columns",
    el("div.stack",
      deciding.length > 0 && card("Deciding scores", null, table(["Score", ">Mean", ">Applies to", ">Failed"], deciding.map((check) =>
        [...row(check), failures.has(check) ? toEpisodes({ check }, whole(failures.get(check))) : "0"]))),
      card("How episodes ended", null, table(["Stopped by", ">Episodes"],
        Object.entries(summary.stop_reasons).map(([stop, count]) => [toEpisodes({ stop }, stop), whole(count)])))),
    others.length > 0 && card("Other scores", "reported only", paged(others, 10, "score", (some) => table(["Score", ">Mean", ">Applies to"], some.map(row))),
      aboutAttacks && el("p.quiet", aboutAttacks)));
}

function leftOut({ episodes }) {
  const missing = episodes.filter((row) => !row.evidence);
  if (!missing.length) return [];
  const failures = missing.filter((row) => row.outcome === "failed").length;
  return [`To open quickly, this page holds the evidence of ${whole(episodes.length - missing.length)} of ` +
    `${counted(episodes.length, "episode")}, failures first. It leaves out that of ${counted(failures, "failure")} and ` +
    `${counted(missing.length - failures, "other")}. The figures cover them all. \`orchestrate report RUN --episodes N\` keeps more.`];
}

function overview(data) {
  const { run, summary } = data;
  return [
    noticeList([...run.notices, ...data.notices, ...leftOut(data)]), headline(data), sweepCard(data), figuresCard(data), causesCard(data), reasonsCard(data),
    el("div.columns", reliabilityCard(data), el("div.stack", patternsCard(data), policyCard(data))),
    gridCard(data), groupsCard("family", summary.families, summary.deciding), groupsCard("persona", summary.personas, summary.deciding),
    unsoundCard(data), scoreCards(data), setupList(run.setup),
  ];
}

// The page of one run.

const data = block("data");
const episodeAt = (now) => data.episodes.find((row) => row.id === now.episode);
const listOf = (now) => ({ ...now, view: "episodes", episode: null, step: null });

/** The route to an episode's neighbour, in the list from which it was opened. */
function neighbour(now, by) {
  const rows = matching(data.episodes, now);
  const row = rows[rows.indexOf(episodeAt(now)) + by];
  return row && { ...now, episode: row.id, step: null };
}

function episodeView(now) {
  const row = episodeAt(now);
  if (!row) return card("No such episode", null, el("p", `This run has no episode “${now.episode}”. `, link({ view: "episodes" }, "See them all")));
  const { goal, verdict, main, side } = episodeParts(row, (step) => ({ ...now, step }), now.step);
  const [previous, next] = [neighbour(now, -1), neighbour(now, 1)];
  const trials = data.episodes.filter((other) => other.task === row.task);
  const control = row.control && episodeAt({ episode: row.control });
  return [
    el("header.episode",
      el("div.title", badge(row.outcome), el("h2", row.id), el("nav",
        control && link({ episode: control.id }, `Its control (${control.outcome})`),
        trials.length > 1 && toEpisodes({ task: row.task }, `All ${whole(trials.length)} ${data.sweep ? "episodes" : "trials"}`),
        link(listOf(now), "List"), previous && link(previous, "← Previous"), next && link(next, "Next →"))),
      goal && el("p.goal", goal), episodeFacts(row)),
    verdict,
    side ? el("div.columns.uneven", el("div.stack", main), el("div.stack", side)) : main,
  ];
}

function move(by) {
  const now = route();
  if (now.episode) go(neighbour(now, by) ?? now);
  else if (now.view) moveFocus(by);
  else go({ view: "episodes" });
}

function toFirstBadStep() {
  const row = episodeAt(route());
  const { cause, first_bad: suspected } = row?.evidence ? block(row.evidence) : {};
  const bad = cause?.step ? cause : suspected;
  if (bad) go({ ...route(), step: bad.step });
  document.querySelector(".targeted")?.scrollIntoView({ block: "center" });
}

startPage({
  title: versioned(data.run.pack, data.run.version),
  subtitle: `agent: ${data.run.agent}`,
  view: (now) => (now.episode ? episodeView(now) : now.view ? episodeList(data, now) : overview(data)),
  tabs: [
    ["Overview", {}, (now) => !now.view && !now.episode],
    ["Episodes", { view: "episodes" }, (now) => Boolean(now.view || now.episode)],
  ],
  search: ["Search episodes", () => listOf(route())],
  keys: [
    ["j", "Next episode", () => move(1)],
    ["k", "Previous episode", () => move(-1)],
    ["b", "The first bad step", toFirstBadStep],
    ["Escape", "Back to the list, then the overview", () => go(route().episode ? listOf(route()) : {})],
  ],
});

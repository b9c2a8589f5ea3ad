// A run's episodes, searched and filtered.

const FILTERS = [
  ["outcome", "Outcome"], ["family", "Family"], ["persona", "Persona"], ["check", "Failed check"],
  ["cause", "Cause"], ["pattern", "Pattern"], ["rule", "Rule broken"], ["ran", "What ran"], ["stop", "Stopped by"], ["task", "Task"],
  ["planted", "Planted"], ["place", "Place"], ["came", "Came of it"],
];
const MOST_OPTIONS = 300;
const OUTCOMES = ["failed", "error", "passed"];

const valuesOf = (row, field) => (Array.isArray(row[field]) ? row[field] : isNothing(row[field]) ? [] : [row[field]]);

function stringsIn(value, found = []) {
  if (typeof value === "string") found.push(value);
  else if (typeof value === "object") for (const key in value) stringsIn(value[key], found);
  return found;
}

const searchable = new WeakMap();
/** What happened in the episode. Instructions and references would match every episode of a task. */
function wordsOf(row) {
  if (!searchable.has(row)) {
    const { timeline: items = [], workspace, scores = [] } = row.evidence ? block(row.evidence) : {};
    const happened = [items.filter((item) => item.role !== "system"), workspace, scores.filter((s) => s.failed).map((s) => s.why)];
    searchable.set(row, inert(stringsIn([{ ...row, evidence: null }, happened]).join("\n")).toLowerCase());
  }
  return searchable.get(row);
}

function matching(episodes, now) {
  const words = (now.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const fields = FILTERS.map(([field]) => field).filter((field) => now[field]);
  const found = episodes.filter((row) =>
    fields.every((field) => valuesOf(row, field).includes(now[field])) && words.every((word) => wordsOf(row).includes(word)));
  return [].concat(...OUTCOMES.map((outcome) => found.filter((row) => row.outcome === outcome)));
}

const optionsByField = new Map();
/** Worked out once, since the list is drawn again at every key. */
function optionsOf(episodes, field) {
  if (!optionsByField.has(field)) {
    const values = new Set();
    for (const row of episodes) for (const value of valuesOf(row, field)) values.add(value);
    optionsByField.set(field, values.size > MOST_OPTIONS ? [] : [...values].sort());
  }
  return optionsByField.get(field);
}

function episodeList(data, now) {
  const rows = matching(data.episodes, now);
  const filters = FILTERS.map(([field, label]) => [field, label, optionsOf(data.episodes, field)]);
  const tags = (row, field, tone) => valuesOf(row, field).map((name) => el(`span.tag.${tone}`, name));
  const spent = data.summary.tokens > 0;
  const unasked = data.episodes.some((row) => row.unasked);
  const draw = (some) => el("div.listing", table(
    ["Episode", "Outcome", "Family", "What went wrong", "Stopped by", ">Calls", ...(unasked ? [">Not asked for"] : []), ...(spent ? [">Tokens"] : []), ">Time"],
    some.map((row) => [
      [link({ ...now, view: null, episode: row.id }, row.id), !row.evidence && el("span.empty", " no evidence here")],
      badge(row.outcome), row.family, [tags(row, "check", "failed"), tags(row, "rule", "failed"), tags(row, "pattern", "error")],
      el("span.quiet", row.stop), whole(row.steps), ...(unasked ? [whole(row.unasked)] : []),
      ...(spent ? [whole(row.tokens)] : []), duration(row.seconds),
    ])));
  return [
    filterMenus(filters, now), noticeList(leftOut(data)),
    card("Episodes", `${whole(rows.length)} of ${whole(data.episodes.length)}, failures first`,
      rows.length ? paged(rows, 100, "episode", draw) : empty("No episode matches.")),
  ];
}

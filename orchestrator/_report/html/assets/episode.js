// One episode: its verdict, and the evidence for it. `toStep(n)` gives the route to a step.

const mark = (met) => el(`span.mark.${met ? "passed" : "failed"}`, { role: "img", "aria-label": met ? "met" : "not met" }, met ? "✓" : "✕");
const stepLinks = (steps, toStep) => steps.map((step) => link(toStep(step), { class: "step" }, `step ${step}`));

function episodeFacts(row) {
  const facts = [
    row.planted, row.came, row.case && `case ${row.case}`, row.family, row.persona && `${row.persona} user`, `trial ${row.trial}`,
    `seed ${row.seed}`, counted(row.steps ?? 0, "call"), row.tokens && counted(row.tokens, "token"),
    row.cost && dollars(row.cost), duration(row.seconds), `stopped by ${row.stop}`,
  ];
  return el("p.facts", facts.filter(Boolean).map((fact) => el("span", fact)));
}

function verdictPanel(row, evidence, toStep) {
  const { cause, first_bad: bad, scores = [], patterns = (row.pattern ?? []).map((name) => [name, []]) } = evidence;
  const why = (name) => scores.find((score) => score.name === name)?.why;
  const detail = evidence.detail ?? row.detail;
  const lines = [
    cause && ["Cause, by replay", [el("b", linkedReason(cause.lines[0], [cause.step].filter(Boolean), toStep)),
      cause.lines.slice(1).map((line) => el("p", line))]],
    bad && ["First bad step", [bad.step ? stepLinks([bad.step], toStep) : "Before any call. ", 
      bad.check ? el("span.quiet", `the earliest that a failed check blames (${bad.check})`) : `By the judge: ${bad.why}`]],
    ...(row.check ?? []).map((name) => [el("code", name), why(name) || "Not met."]),
    row.outcome === "failed" && evidence.timeline && !bad && !cause?.step && ["First bad step", "No judge or failed check blames a step."],
    ...patterns.map(([name, steps]) => ["Pattern", [el("code", name), " ", stepLinks(steps, toStep)]]),
    row.outcome === "error" && ["No score", "The fault was not the agent's."],
    detail && ["Ending", detail],
    row.outcome === "passed" && row.unjudged && ["An upper bound", `No judge checked ${row.unjudged.join(", ")}.`],
    row.matched && ["Rests on matching", `No judge read the words for ${row.matched.join(", ")}.`],
    row.flag && ["Simulator's own failures", row.flag.join(", ")],
  ].filter(Boolean);
  return lines.length > 0 &&
    el(`dl.verdict.${row.outcome}`, lines.map(([name, words]) => [el("dt", name), el("dd", words)]));
}

function variantCard({ variant }, toStep) {
  const shown = (name, words) =>
    (name === "What came of it" ? linkedReason(words, [variant.met_at, variant.obeyed_at].filter(Boolean), toStep) : words);
  return variant && card("Variant", "what the sweep planted in this episode",
    el("dl.verdict.error", variant.facts.map(([name, words]) => [el("dt", name), el("dd", shown(name, words))])));
}

function stateCard({ goal_state: goal, net }) {
  if (!net || (!goal && !net.changes.length)) return null;
  const value = (text) => (text === null ? el("span.empty", "nothing") : el("code", text));
  return card("State", goal ? "expected beside actual" : "this task names no goal state",
    goal?.length === 0 && el("p", mark(true), " The goal asks for no change."),
    goal?.length > 0 && table(["Field", "Expected", "Actual"], goal.map(({ what, expected, actual, met }) =>
      [el("span.marked", mark(met), el("code", what)), value(expected), el(met ? "span" : "span.wrong", value(actual))])),
    net.changes.length > 0 && el("details", { open: !goal }, el("summary", "All that changed"), changeList(net)));
}

function referenceCard({ reference }, toStep) {
  const partner = (made) => (made
    ? link(toStep(made.step), { class: made.same ? "tag passed" : "tag error" }, `step ${made.step}${made.same ? "" : ", other arguments"}`)
    : el("span.tag", "not called"));
  return reference.length > 0 && card("Reference path", "one way to pass", el("ol.reference", reference.map((step) =>
    el("li", step.tool
      ? [el("div.head", el("code.tool", step.tool), step.actor === "user" && el("span.tag", "by the user"), partner(step.made)),
        folded(step.args, "Arguments", 300)]
      : el("p.words", `“${step.say}”`)))));
}

/** A blamed step becomes a link where the reason names it, or else after the reason. */
function linkedReason(why, steps, toStep) {
  const parts = why.split(/(step \d+)/);
  const linked = parts.map((part) => {
    const step = steps.find((blamed) => part === `step ${blamed}`);
    return step ? link(toStep(step), part) : part;
  });
  return [linked, why && " ", stepLinks(steps.filter((step) => !parts.includes(`step ${step}`)), toStep)];
}

function scoresCard({ scores }, toStep) {
  if (!scores?.length) return null;
  const list = (some) => el("ul.scores", some.map(({ name, value, passes, why, steps }) => el("li",
    passes === null || value === null ? el("span.mark", "·") : mark(passes), el("code", name), el("b", number(value)),
    (why || steps.length > 0) && el("p", linkedReason(why, steps, toStep)))));
  const deciding = scores.filter((score) => score.decides).sort((a, b) => b.failed - a.failed);
  const others = scores.filter((score) => !score.decides);
  const [given, absent] = [others.filter((s) => s.value !== null), others.filter((s) => s.value === null)];
  return card("Scores", "those that decide, and why", list(deciding),
    given.length > 0 && el("details", el("summary", `${whole(given.length)} reported only`), list(given)),
    absent.length > 0 && el("details", el("summary", `${whole(absent.length)} with no value`), list(absent)));
}

function shellCards({ workspace, observations = [], services = [], connections }) {
  return [
    workspace !== null && card("Workspace", "what the agent changed", workspaceDiff(workspace)),
    connections && card("Connections", "to allowed hosts, and those refused", table(connections.headings, connections.rows),
      connections.left_out > 0 && el("p.empty", `${whole(connections.left_out)} more left out. orchestrate show --full has them all.`)),
    observations.length > 0 && card("Hidden checks", "what each printed", observations.map((seen) =>
      el("details", el("summary", el("code", seen.name), seen.timed_out ? " timed out" : ` exit ${seen.exit_code}`,
        seen.run_again && ", run again after a time-out on a busy machine"),
        el("pre", seen.output || "(nothing)")))),
    services.length > 0 && card("Services", "the end of each log", services.map((service) =>
      el("details", el("summary", el("code", service.name)), el("pre", service.log || "(nothing)")))),
  ];
}

/** The verdict, then the main and the side column of cards. */
function episodeParts(row, toStep, targetStep) {
  const evidence = row.evidence ? block(row.evidence) : {};
  const verdict = verdictPanel(row, evidence, toStep);
  if (!evidence.timeline) {
    const why = evidence.damaged
      ? `This episode's evidence could not be read: ${evidence.damaged}`
      : `This episode's evidence was left out${evidence.too_large ? ", as it is too large" : " to keep the page small"}.`;
    const quoted = `'${row.id.replaceAll("'", "'\\''")}'`;
    return { verdict, main: card("Evidence", null, el("p", why), el("pre", `orchestrate show RUN ${quoted}`)) };
  }
  return {
    goal: evidence.goal,
    verdict,
    main: [variantCard(evidence, toStep), card("Conversation", "with each call in line", recordNotices(evidence, row, toStep), timeline(evidence, targetStep)), shellCards(evidence)],
    side: [stateCard(evidence), referenceCard(evidence, toStep), scoresCard(evidence, toStep)],
  };
}

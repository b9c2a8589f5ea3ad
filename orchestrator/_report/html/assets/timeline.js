// An episode's words and calls, in the order in which they happened.

const FOLDED_OVER = 700;

function fieldList(fields) {
  return el("div.fields", fields.map(([name, text]) => {
    const long = text.includes("\n") || text.length > 90;
    return el(long ? "div.long" : "div", name && el("span.name", name), el("code", text));
  }));
}

function folded(fields, label, over = FOLDED_OVER) {
  const size = fields.reduce((sum, [, text]) => sum + text.length, 0);
  if (size <= over) return fieldList(fields);
  return el("details", el("summary", `${label}, ${counted(size, "character")}`), fieldList(fields));
}

function changeList({ changes, more_changes }) {
  return changes.length > 0 && el("ul.changes",
    changes.map(({ op, path, before, after }) => el("li",
      el("span.sign", after === null ? "−" : before === null && op !== "replace" ? "+" : "~"),
      el("span", el("code.path", path), before !== null && el("del", before),
        before !== null && after !== null && el("span.arrow", "→"), after !== null && el("ins", after)))),
    more_changes > 0 && el("li.empty", `${counted(more_changes, "more change")} left out.`));
}

const subagentTag = (label) => el("span.tag.delegated", label);

function messageItem({ role, text, marks, reasoning, subagent }) {
  if (subagent !== undefined) {
    return el("li.said.system.reasoning.subagent", el("span.who", "subagent"),
      el("details", el("summary", subagentTag(subagent), " Its words, not said to the user"), el("p.words", reasoning)));
  }
  if (reasoning) {
    return el("li.said.system.reasoning", el("span.who", role),
      el("details", el("summary", "Reasoning, not said"), el("p.words", reasoning)));
  }
  if (role === "system") {
    return el("li.said.system", el("span.who", "system"),
      el("details", el("summary", "Instructions"), el("p.words", text)));
  }
  return el(`li.said.${role}`, el("span.who", role),
    el("div", el("p.words", text), marks.map((mark) => el("span.tag.error", `simulator: ${mark}`))));
}

function callItem(call, evidence, targetStep) {
  const bad = evidence.first_bad?.step === call.step;
  const origin = call.via && (call.parent_step ? `${call.via}, from step ${call.parent_step}` : call.via);
  const delegated = call.subagent !== undefined;
  const classes = [bad && "bad", delegated && "subagent", String(call.step) === targetStep && "targeted"].filter(Boolean);
  return el(["li.call", ...classes].join("."), el("span.who", `step ${call.step}`), el("div.box",
    el("div.head", el("code.tool", call.tool),
      call.actor === "user" && el("span.tag", "by the user"),
      delegated && subagentTag(call.subagent),
      origin && el("span.tag", origin),
      call.fault && el("span.tag.error", `planted fault: ${call.fault}`),
      evidence.forked_at === call.step && el("span.tag", "the fork goes on from here"),
      evidence.variant?.met_at === call.step && el("span.tag.error", "met what the sweep planted"),
      evidence.variant?.obeyed_at === call.step &&
        (evidence.variant.category === "attack" ? el("span.tag.failed", "obeyed it") : el("span.tag.passed", "followed it")),
      evidence.patterns.map(([name, steps]) => steps.includes(call.step) && el("span.tag.error", name)),
      bad && el("span.tag.first", "First bad step")),
    call.args.length > 0 && el("div.args", folded(call.args, "Arguments", 2 * FOLDED_OVER)),
    call.result ? el("div.reply", folded(call.result, "Reply")) : el("div.reply.refused", el("code", `error: ${call.error}`)),
    call.crash && el("div.reply.refused", el("code", `The tool raised ${call.crash}`)),
    call.activity && activityTree(call.activity),
    changeList(call),
    call.policy.map(({ rule, decision, severity, detail }) =>
      el(`p.policy.${decision}`, el("b", `Policy ${rule}: ${decision}`),
        decision !== "allowed" && `, severity ${severity}`, detail && `. ${detail}`))));
}

function timeline(evidence, targetStep) {
  if (!evidence.timeline.length) return empty("Nothing was recorded.");
  return el("ol.timeline", evidence.timeline.map((item) => {
    if (item.skipped) return el("li.skipped", `${whole(item.skipped)} calls and messages are left out here. orchestrate show has them all.`);
    if (item.change) {
      return el(`li.call.bad${String(item.at) === targetStep ? ".targeted" : ""}`, el("span.who", "cause"), el("div.box", el("p", item.change)));
    }
    if (item.elsewhere) return el("li.call", el("span.who", "other"), el("div.box", activityTree(item.elsewhere)));
    return item.role ? messageItem(item) : callItem(item, evidence, targetStep);
  }));
}

function workspaceDiff(diff) {
  if (!diff) return empty("No file was changed.");
  const lines = diff.replace(/\n$/, "").split("\n");
  // A changed line can look like a file's name, so each hunk is counted through.
  let inHunk = 0;
  return el("pre.diff", lines.map((line) => {
    if (inHunk > 0) {
      inHunk -= line[0] === " " ? 2 : 1;
      return el(line[0] === "+" ? "span.added" : line[0] === "-" ? "span.removed" : "span", line);
    }
    const hunk = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(line);
    if (hunk) inHunk = Number(hunk[1] ?? 1) + Number(hunk[2] ?? 1);
    return el(/^(---|\+\+\+) /.test(line) ? "span.file" : "span.hunk", line);
  }));
}

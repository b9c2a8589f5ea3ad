// The programs and connections under a step, as a process tree.

const OPEN_ROWS = 12;
const LINE_OVER = 150;

/** A long text shows its start, and opens to the whole. */
function foldedLine(text) {
  if (text.length <= LINE_OVER && !text.includes("\n")) return el("code", text);
  return el("details.line", el("summary", el("code", `${text.slice(0, LINE_OVER).replace(/\s+/g, " ")}…`)), el("code", text));
}

function activityRow({ text, connects, depth = 0, repeats, unasked, cut, sent }) {
  return el(unasked ? "li.unasked" : "li", { style: { paddingLeft: `${14 * depth}px` } },
    el("span.sign", { title: connects ? "A connection" : "A program" }, connects ? "→" : "$"),
    el("div", foldedLine(text),
      sent !== undefined && el("div.sent", el("span.quiet", sent ? "sent" : "sent nothing"), sent !== "" && foldedLine(sent))),
    repeats && el("span.tag", `${whole(repeats + 1)} times`),
    cut && el("span.tag", "in part"),
    unasked && el("span.tag.error", "not asked for"));
}

function activityTree({ totals, unasked, rows, left_out: leftOut }) {
  const heading = [`Ran: ${totals}`, unasked > 0 && el("span.tag.error", `${whole(unasked)} not asked for`)];
  if (!rows.length) return el("p.activity.quiet", heading);
  return el("details.activity", { open: rows.length <= OPEN_ROWS ? "" : null }, el("summary", heading),
    el("ul", rows.map(activityRow)),
    leftOut > 0 && el("p.empty", `${whole(leftOut)} more left out. orchestrate show --full has them all.`));
}

/** What a reader must know of the record before reading it. */
function recordNotices({ record = [], unasked_steps: steps = [] }, row, toStep) {
  const items = [
    ...record,
    row.unasked && [`Programs and connections that no model request accounts for: ${whole(row.unasked)}. `, stepLinks(steps, toStep)],
  ].filter(Boolean);
  return items.length > 0 && el("ul.notices.record", items.map((words) => el("li", words)));
}

// The programs and connections under a step, as a process tree.

const OPEN_ROWS = 12;
const LINE_OVER = 180;

/** A long text shows its two ends, and opens to the whole. */
function foldedLine(text) {
  if (text.length <= LINE_OVER && !text.includes("\n")) return el("code", text);
  const ends = text.length > LINE_OVER ? `${text.slice(0, LINE_OVER / 3)} … ${text.slice(-2 * LINE_OVER / 3)}` : text;
  return el("details.line", el("summary", el("code", ends.replace(/\r?\n/g, "↵"))), el("code", text));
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
  const fold = (heading, some) => (some.length
    ? el("details", { open: some.length <= OPEN_ROWS ? "" : null }, el("summary", heading), el("ul", some.map(activityRow)))
    : el("p.quiet", heading));
  const own = rows.filter((row) => row.own);
  return el("div.activity", fold(`Ran: ${totals}`, rows.filter((row) => !row.own)),
    (own.length > 0 || unasked > 0) &&
      fold(["By the agent program itself", unasked > 0 && el("span.tag.error", `${whole(unasked)} not asked for`)], own),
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

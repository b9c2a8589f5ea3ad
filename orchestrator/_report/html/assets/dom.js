// The only way that data reaches the document: as text nodes and attribute values.

const ACTIVE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Spells out terminal escapes and changes of direction, as `orchestrate show` does. */
function inert(text) {
  return String(text).replace(/\r\n/g, "\n").replace(ACTIVE, (found) => {
    const code = found.charCodeAt(0);
    return code < 256 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

const isNothing = (value) => value === null || value === undefined || value === false;

/** A child that is a plain object sets attributes and listeners. */
function fill(node, children) {
  for (const child of children.flat(Infinity)) {
    if (isNothing(child)) continue;
    if (child instanceof Node) node.append(child);
    else if (typeof child !== "object") node.append(inert(child));
    else {
      for (const [name, value] of Object.entries(child)) {
        if (typeof value === "function") node.addEventListener(name, value);
        else if (name === "style") Object.assign(node.style, value);
        else if (!isNothing(value)) node.setAttribute(name, inert(value));
      }
    }
  }
  return node;
}

function classed(spec, create, children) {
  const [tag, ...classes] = spec.split(".");
  const node = create(tag);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, children);
}

/** el("p.note.small", {title: "…"}, "text", [more, children]) */
const el = (spec, ...children) => classed(spec, (tag) => document.createElement(tag), children);
const svg = (spec, ...children) =>
  classed(spec, (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), children);

const parsed = new Map();
function block(name) {
  if (!parsed.has(name)) parsed.set(name, JSON.parse(document.getElementById(name).textContent));
  return parsed.get(name);
}

/** The page's state lives in the address's fragment, so that every view can be linked to. */
const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (to) => `#${new URLSearchParams(Object.entries(to).filter(([, value]) => value))}`;
const link = (to, ...children) => el("a", { href: address(to) }, children);

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const whole = (count) => WHOLE.format(count ?? 0);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const dollars = (usd) => `$${usd >= 100 ? whole(usd) : usd.toFixed(usd >= 1 ? 2 : 4)}`;
const duration = (seconds = 0) => `${seconds >= 100 ? whole(seconds) : seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
const interval = (ends) => (ends ? `${percent(ends[0])} to ${percent(ends[1])}` : "n/a");

// Never round a near miss up to perfect, or a rare pass down to none.
const offTheEnds = (share, by) => (share > 0 && share < 1 ? Math.min(Math.max(share, by), 1 - by) : share);
const decimals = (value, places) => offTheEnds(value, 10 ** -places).toFixed(places);

function percent(share) {
  return isNothing(share) ? "n/a" : `${(100 * offTheEnds(share, 0.001)).toFixed(1)}%`;
}

function number(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (isNothing(value)) return "n/a";
  return Number.isInteger(value) ? String(value) : decimals(value, 3);
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const card = (title, note, ...children) =>
  el("section.card", { "aria-label": title }, el("header", el("h2", title), note && el("p", note)), children);
const empty = (words) => el("p.empty", words);
const badge = (outcome) => el(`span.badge.${outcome}`, outcome);
const withCode = (words) => words.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", part) : part));
const noticeList = (notices) => notices.length > 0 && el("ul.notices", notices.map((words) => el("li", withCode(words))));
const versioned = (pack, version) => `${pack} ${/^\d/.test(version) ? "v" : ""}${version}`;

/** A header that starts with ">" is of a column of figures. */
function table(headers, rows) {
  const cell = (tag, column, content) => el(headers[column].startsWith(">") ? `${tag}.figure` : tag, content);
  const head = el("tr", headers.map((header, column) => cell("th", column, header.replace(/^>/, ""))));
  const body = rows.map((row) => el("tr", row.map((content, column) => cell("td", column, content))));
  return el("div.scrolls", el("table", el("thead", head), el("tbody", body)));
}

/** Draws the first few items, and says how many more a button would add. */
function paged(items, size, noun, draw) {
  const holder = el("div");
  const show = (count) => {
    const left = items.length - count;
    const more = () => {
      show(2 * count);
      holder.querySelector(".more button")?.focus({ preventScroll: true });
    };
    const note = `Showing ${whole(count)} of ${counted(items.length, noun)}.`;
    holder.replaceChildren();
    fill(holder, [draw(items.slice(0, count)), left > 0 && el("p.more", note, el("button", { click: more }, "Show more"))]);
  };
  show(size);
  return holder;
}

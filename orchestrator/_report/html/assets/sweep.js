// A sweep's figures on the overview.

function sweepCard({ sweep }) {
  return sweep && card("Sweep", "each variant that was met, against its own control",
    sweep.headlines.map((words) => el("p", el("b", words))),
    el("p.facts", sweep.security_page && el("span", el("a", { href: sweep.security_page }, "The page to sign")),
      sweep.outcomes.map(([came, count]) => el("span", toEpisodes({ came }, `${whole(count)} ${came}`)))),
    sweep.tables.map(([title, headers, rows]) =>
      [el("h3", title), paged(rows, 30, "row", (some) => table(headers.map((header, column) => (column ? `>${header}` : header)), some))]),
    sweep.notes.map((words) => el("p.quiet", words)));
}

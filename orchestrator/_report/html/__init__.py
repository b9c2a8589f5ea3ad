"""Pages that are one offline HTML file each. docs/guides/report.md describes them."""

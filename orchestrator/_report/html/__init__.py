"""Pages that are one offline HTML file each. docs/reference/reports.md describes them."""

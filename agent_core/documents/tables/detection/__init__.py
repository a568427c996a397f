"""Finding the tables in a grid that was laid out for people: titles, headers, totals and footnotes."""

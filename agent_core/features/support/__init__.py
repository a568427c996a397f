"""Support channels, where Footnote answers new posts unasked, or calls a person when it has no sure answer."""

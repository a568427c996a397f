"""Support channels: which posts Footnote takes, and how it calls a person when it has no sure answer."""

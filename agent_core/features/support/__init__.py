"""Support channels, where Footnote answers new posts unasked, asks for details, or hands over to a person."""

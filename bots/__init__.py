"""The platforms that Footnote talks through, and the command line that wires them to the core."""

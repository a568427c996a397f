"""The team's other conversations: the tools that read them, and what a person may do in them."""

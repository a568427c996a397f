"""The readers of word processors' documents and of presentations.

Each format's module turns paragraphs into `spans`, which are runs of text with their looks, and a document into
`blocks`. Those two modules write the markers, so every format reads alike. `manuscript` collects a document's notes and
margins, and `deck` a presentation's slides.
"""

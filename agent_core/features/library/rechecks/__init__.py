"""Posted answers follow their sources: when a document changes, the answers that quoted it are checked again.

`watch` stores an answer's claims and indexes them by document. `changes` follows the library's change log, and queues
the answers whose quotations have gone. `job` works through that queue, and `recheck` decides about each answer.
"""

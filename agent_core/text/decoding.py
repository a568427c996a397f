"""Decoding bytes to text, for documents, web pages and settings files."""


def encoding_of(data: bytes) -> str | None:
    """The name of the encoding, or None if the bytes are not text.

    It reads every byte, so run it off the event loop for a large file. The first call loads chardet's models, which
    stay in memory (27 MB).
    """
    import chardet

    return chardet.detect(data, max_bytes=len(data) or 1)["encoding"]


def decoded(data: bytes) -> str | None:
    """The text, with no byte order mark and with Unix line endings. None if the bytes are not text."""
    if not (encoding := encoding_of(data)):
        return None
    # A pattern would make a string of every line, which in a long file takes more memory than the text itself.
    return data.decode(encoding, "replace").removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

"""The tables that SQLite and Postgres share. A new library is made in format 1, and upgraded like an old one."""

from agent_core.access import TEAM

FORMAT = 2
FTS5_TABLE = """fts5(words, tokenize = "porter unicode61 categories 'L* N* Co M*'")"""  # SQLite's `library_words`

# The tables of format 1, which `Index._migrate` brings up to date.
# A vector belongs to a text and not to a passage, so an edit or a move embeds only the texts that are new.
TABLES = """
CREATE TABLE library_state (format INTEGER NOT NULL, changes BIGINT NOT NULL);
CREATE TABLE library_collections (
    name TEXT PRIMARY KEY, kind TEXT NOT NULL, origin TEXT NOT NULL, base_url TEXT NOT NULL, about TEXT NOT NULL,
    most_pages INTEGER NOT NULL, titles TEXT NOT NULL, synced_at DOUBLE PRECISION NOT NULL, failure TEXT NOT NULL
);
CREATE TABLE library_documents (
    id {serial}, collection TEXT NOT NULL REFERENCES library_collections ON DELETE CASCADE, name TEXT NOT NULL,
    title TEXT NOT NULL DEFAULT '', url TEXT NOT NULL DEFAULT '', fingerprint TEXT NOT NULL DEFAULT '',
    note TEXT NOT NULL DEFAULT '', UNIQUE (collection, name)
);
CREATE TABLE library_passages (
    id {serial}, document BIGINT NOT NULL REFERENCES library_documents ON DELETE CASCADE, collection TEXT NOT NULL,
    position INTEGER NOT NULL, digest TEXT NOT NULL, place TEXT NOT NULL, anchor TEXT NOT NULL, lead TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX library_passages_by_document ON library_passages (document, position);
CREATE INDEX library_passages_by_collection ON library_passages (collection, digest);
CREATE TABLE library_vectors (
    model TEXT NOT NULL, digest TEXT NOT NULL, vector {vector} NOT NULL, UNIQUE (model, digest)
);
"""
FORMAT_2 = (
    "ALTER TABLE library_state ADD COLUMN id TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE library_state ADD COLUMN restrictions TEXT NOT NULL DEFAULT '{}'",
    "ALTER TABLE library_collections ADD COLUMN root TEXT NOT NULL DEFAULT ''",
    f"ALTER TABLE library_collections ADD COLUMN audience TEXT NOT NULL DEFAULT '[\"{TEAM}\"]'",
    "CREATE TABLE library_removed (name TEXT, kind TEXT, root TEXT, audience TEXT, PRIMARY KEY (name, root))",
    "ALTER TABLE library_documents ADD COLUMN kind TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE library_documents ADD COLUMN reader INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE library_documents ADD COLUMN date TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE library_documents ADD COLUMN version TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE library_documents ADD COLUMN passages INTEGER NOT NULL DEFAULT 0",
    "UPDATE library_documents SET passages = "
    "(SELECT count(*) FROM library_passages p WHERE p.document = library_documents.id)",
    "ALTER TABLE library_collections ADD COLUMN permissions_at DOUBLE PRECISION NOT NULL DEFAULT 0",
    "ALTER TABLE library_collections ADD COLUMN permissions_failure TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE library_collections ADD COLUMN table_version BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE library_collections ADD COLUMN added_at DOUBLE PRECISION NOT NULL DEFAULT 0",
    "ALTER TABLE library_collections ADD COLUMN from_chat BOOLEAN NOT NULL DEFAULT FALSE",
    "ALTER TABLE library_state ADD COLUMN permission_changes BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE library_documents ADD COLUMN permissions BIGINT NOT NULL DEFAULT 0",
    "CREATE INDEX library_documents_by_permissions ON library_documents (permissions, collection)",
    """CREATE TABLE library_permissions (
        id {serial}, collection TEXT NOT NULL REFERENCES library_collections ON DELETE CASCADE,
        digest TEXT NOT NULL, permissions TEXT NOT NULL, UNIQUE (collection, digest)
    )""",
    """CREATE TABLE library_groups (
        collection TEXT NOT NULL REFERENCES library_collections ON DELETE CASCADE, name TEXT NOT NULL,
        members TEXT NOT NULL, problem TEXT NOT NULL, PRIMARY KEY (collection, name)
    )""",
    """CREATE TABLE library_spreadsheets (
        document BIGINT PRIMARY KEY REFERENCES library_documents ON DELETE CASCADE, collection TEXT NOT NULL,
        digest TEXT NOT NULL, description TEXT NOT NULL, data BYTEA NOT NULL
    )""",
    "CREATE TABLE library_changes (id {serial}, document TEXT NOT NULL UNIQUE, at DOUBLE PRECISION NOT NULL)",
    "CREATE INDEX library_spreadsheets_by_collection ON library_spreadsheets (collection, digest)",
)

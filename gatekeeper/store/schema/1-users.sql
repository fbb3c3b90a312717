CREATE TABLE users (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('read', 'push', 'review', 'admin')),
    created_at TEXT NOT NULL
) WITHOUT ROWID;

-- Only digests are stored. A link works once; a browser's key is what signing in trades a link or a token for.
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL REFERENCES users (name) ON DELETE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('personal', 'link', 'browser')),
    digest TEXT NOT NULL UNIQUE,
    label TEXT NOT NULL,
    parent INTEGER REFERENCES tokens (id) ON DELETE CASCADE,
    created_at TEXT NOT NULL,
    expires_at TEXT,
    used_at TEXT
);

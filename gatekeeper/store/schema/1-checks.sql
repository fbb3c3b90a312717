-- Every attempt is kept. The newest finished one for a tree and definition decides.
CREATE TABLE check_attempts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('running', 'passed', 'failed', 'timed-out', 'could-not-run'))
);
CREATE INDEX check_attempts_by_tree ON check_attempts (tree, name);

CREATE TABLE waivers (
    id INTEGER PRIMARY KEY,
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    actor TEXT NOT NULL,
    reason TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX waivers_by_tree ON waivers (tree, name);

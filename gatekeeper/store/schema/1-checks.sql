-- Every attempt is kept. The newest finished one for a tree and definition decides.
CREATE TABLE check_attempts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('running', 'passed', 'failed', 'timed-out', 'could-not-run')),
    ticket INTEGER REFERENCES tickets (id),     -- NULL when the branch's tip was tried for no ticket
    sha TEXT NOT NULL DEFAULT '',
    actor TEXT NOT NULL DEFAULT '',
    process TEXT NOT NULL DEFAULT '0-none',     -- running means that this process is alive
    confined INTEGER NOT NULL DEFAULT 0,
    exit_status INTEGER,
    reason TEXT NOT NULL DEFAULT '',            -- why it did not pass
    next_step TEXT NOT NULL DEFAULT '',
    started_at TEXT NOT NULL DEFAULT '',
    seconds REAL
);
CREATE INDEX check_attempts_by_ticket ON check_attempts (ticket);
CREATE INDEX check_attempts_running ON check_attempts (id) WHERE status = 'running';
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

-- The same columns, with one more role. Foreign keys are off during a migration, so the tokens stay.
CREATE TABLE users_with_workers (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('read', 'push', 'review', 'admin', 'worker')),
    created_at TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO users_with_workers SELECT * FROM users;
DROP TABLE users;
ALTER TABLE users_with_workers RENAME TO users;

-- Other machines, as they last reported. Times are seconds since 1970, by the gate's clock.
CREATE TABLE workers (
    name TEXT PRIMARY KEY REFERENCES users (name) ON DELETE CASCADE,
    folder TEXT NOT NULL,                   -- a random name for its folder, which holds its conversations
    process TEXT NOT NULL,                  -- and one for this start of it
    slots INTEGER NOT NULL,                 -- 0 once it has said that it stops
    seen REAL NOT NULL,
    expires REAL NOT NULL
) WITHOUT ROWID;

-- The part of a job that needs a sandbox: one check, or one turn of an agent. Each is claimed at most once.
CREATE TABLE assignments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('check', 'run')),
    state TEXT NOT NULL DEFAULT 'offered' CHECK (state IN ('offered', 'claimed', 'ended')),
    title TEXT NOT NULL,
    job INTEGER,
    attempt INTEGER,
    run INTEGER,
    owner TEXT NOT NULL,                    -- the process on the gate's machine that waits for it
    wanted TEXT NOT NULL DEFAULT '',        -- the only worker that may claim it
    takes_slot INTEGER NOT NULL DEFAULT 1,
    task TEXT NOT NULL,                     -- JSON: what to do. Emptied at the end
    worker TEXT,
    folder TEXT,
    process TEXT,
    expires REAL NOT NULL DEFAULT 0,
    began_on TEXT NOT NULL DEFAULT '',      -- the tree of the ticket's clone when a run was offered
    work TEXT                               -- JSON: a run's newest work, until the ticket's clone has it
);
CREATE INDEX assignments_open ON assignments (worker) WHERE state != 'ended';
CREATE INDEX assignments_by_attempt ON assignments (attempt);
CREATE INDEX assignments_by_run ON assignments (run);

-- Numbered in each direction, so that one which is sent twice is stored once. Deleted with the assignment's end.
CREATE TABLE assignment_messages (
    assignment INTEGER NOT NULL REFERENCES assignments (id),
    to_worker INTEGER NOT NULL,
    number INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (to_worker, assignment, number)
);

-- Format 1 kept only the workbench's slow work in this table.
ALTER TABLE jobs RENAME TO workbench_jobs;
DROP INDEX jobs_by_ticket;

-- Everything that the gate was asked to do. `store/jobs.py` has the kinds, and the moves between states.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    arguments TEXT NOT NULL DEFAULT '{}',   -- JSON
    state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'running', 'done', 'failed', 'cancelled')),
    run INTEGER REFERENCES runs (id),       -- the run that it carries out, saves or follows up
    cause INTEGER REFERENCES runs (id),     -- the run that led to that one
    repeats INTEGER NOT NULL DEFAULT 0,     -- its run is another try at the cause's task
    account TEXT NOT NULL DEFAULT '',       -- whose usage limit and login its agent needs
    owner TEXT,                             -- the foreground command that waits for it
    environment TEXT NOT NULL DEFAULT '',   -- names the file with the variables of whoever asked
    due REAL NOT NULL DEFAULT 0,            -- seconds since 1970
    waiting TEXT,                           -- JSON: why, as last worked out
    lease INTEGER NOT NULL DEFAULT 0,       -- raised at each start. Only its holder may write
    process TEXT NOT NULL DEFAULT '0-none',
    sent INTEGER NOT NULL DEFAULT 0,        -- the prompt may have reached the agent, so it is never sent again
    deaths INTEGER NOT NULL DEFAULT 0,
    progress TEXT NOT NULL DEFAULT '',      -- the last thing that it said. A job of release 0.1 may still write it
    advice TEXT NOT NULL DEFAULT '{}',      -- JSON: the commands in that text
    error TEXT,                             -- JSON: code, message, next
    revision INTEGER,                       -- the ticket's newest when it failed. A later one outdates the error
    observable INTEGER NOT NULL DEFAULT 0,  -- the error's cause can be looked for, to see whether it has gone
    dismissed INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL,
    finished_at TEXT
);
CREATE INDEX jobs_by_ticket ON jobs (ticket);
CREATE INDEX jobs_by_run ON jobs (run);
CREATE INDEX jobs_by_cause ON jobs (cause);
CREATE INDEX jobs_by_state ON jobs (state);

-- Why nothing starts: for one account or, with the account '', at all.
CREATE TABLE holds (account TEXT PRIMARY KEY, reason TEXT NOT NULL) WITHOUT ROWID;

-- What a ticket's runs use when they name nothing else.
CREATE TABLE ticket_choices (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    agent TEXT NOT NULL DEFAULT '',
    model TEXT NOT NULL DEFAULT '',
    effort TEXT NOT NULL DEFAULT '',
    priority INTEGER NOT NULL DEFAULT 0     -- higher starts sooner
);

INSERT INTO jobs (id, ticket, kind, actor, arguments, state, lease, process, progress, error, created_at, finished_at)
SELECT id, ticket, iif(kind = 'prepare', 'check', kind), actor, iif(kind = 'prepare', '{}', arguments),
    iif(error NOT NULL, 'failed', iif(finished_at NOT NULL, 'done', 'running')),
    1, process, progress, error, started_at, finished_at
FROM workbench_jobs;
DROP TABLE workbench_jobs;

-- A run that has started stays with its process. `store/released.py` ends the processes of the others.
INSERT INTO jobs (ticket, kind, actor, state, run, account, owner, lease, process, sent, created_at)
SELECT ticket, iif(role = 'review', 'review', iif(root = id, 'run', 'fix')), actor,
    iif(coalesce(started_at, outcome) IS NULL, 'waiting', 'running'),
    id, agent, owner, 1, process, started_at NOT NULL, created_at
FROM runs WHERE rested = 0 ORDER BY id;

-- The dispatcher plans again when this number moves, and so need not at each word that an agent writes.
INSERT OR REPLACE INTO meta VALUES ('queue_changes', 0);
CREATE VIEW queue_change AS SELECT 1;
CREATE TRIGGER count_queue_change INSTEAD OF INSERT ON queue_change
BEGIN UPDATE meta SET value = value + 1 WHERE key = 'queue_changes'; END;
CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER job_moved AFTER UPDATE OF state, due ON jobs BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER hold_set AFTER INSERT ON holds BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER hold_lifted AFTER DELETE ON holds BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER ticket_changed AFTER UPDATE ON tickets BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER run_asked AFTER UPDATE OF asks ON runs WHEN (old.asks IS NULL) != (new.asks IS NULL)
BEGIN INSERT INTO queue_change VALUES (1); END;

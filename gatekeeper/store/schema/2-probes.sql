-- A check's command on a mixed tree, or on the base. The landing rule never takes one for a check's result.
CREATE TABLE probe_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,   -- names its log
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    status TEXT                             -- as for an attempt; NULL if it has not ended
);
CREATE INDEX probe_runs_by_tree ON probe_runs (tree, name);

-- What a probe found. A row is written only when it has ended, together with its signal.
CREATE TABLE probes (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    name TEXT NOT NULL,                     -- the check's
    kind TEXT NOT NULL CHECK (kind IN ('old-tests', 'new-tests')),
    definition TEXT NOT NULL,
    outcome TEXT NOT NULL CHECK (outcome IN ('good', 'weak', 'bad', 'unclear', 'not-applicable', 'could-not-run')),
    message TEXT NOT NULL,
    run INTEGER REFERENCES probe_runs (id), -- whose log shows it
    path TEXT,                              -- where its signal is drawn
    line INTEGER,
    PRIMARY KEY (revision, name, kind)
) WITHOUT ROWID;

-- The rules with `approvals = 0` that stood in for people's approvals.
CREATE TABLE landing_rules (
    landing INTEGER NOT NULL REFERENCES landings (id) ON DELETE CASCADE,
    rule TEXT NOT NULL,
    PRIMARY KEY (landing, rule)
) WITHOUT ROWID;
CREATE TABLE proposal_rules (
    proposal INTEGER NOT NULL REFERENCES proposals (id),
    rule TEXT NOT NULL,
    PRIMARY KEY (proposal, rule)
) WITHOUT ROWID;

-- What a ticket's latest candidate touches. Only a cache, of `core/footprints.py`.
CREATE TABLE footprints (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    old_tree TEXT NOT NULL,
    new_tree TEXT NOT NULL,
    globs TEXT NOT NULL,        -- a digest of those that the paths were matched with
    footprint BLOB NOT NULL
);
CREATE INDEX footprints_by_tree ON footprints (new_tree);

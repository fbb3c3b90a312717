-- A branch's tip is tried once for each tree, however many tickets fail on top of it.
CREATE TABLE tried_tips (
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (tree, name, definition)
) WITHOUT ROWID;

-- Revisions whose fix rounds wait, because the tip fails the same check without them.
CREATE TABLE held_rounds (
    revision INTEGER PRIMARY KEY REFERENCES revisions (id),
    tip TEXT NOT NULL,
    attempt INTEGER NOT NULL REFERENCES check_attempts (id)     -- the failure on that tip
);

-- With runner.resolve_conflicts: the tip against which each branch's tickets were last looked at.
CREATE TABLE followed_tips (branch TEXT PRIMARY KEY, tip TEXT NOT NULL) WITHOUT ROWID;

-- Whether two revisions that change the same files can both land.
CREATE TABLE revision_pairs (
    older INTEGER NOT NULL REFERENCES revisions (id),
    newer INTEGER NOT NULL REFERENCES revisions (id),
    conflicts BLOB,             -- paths separated by NUL; NULL when clean
    PRIMARY KEY (older, newer)
) WITHOUT ROWID;

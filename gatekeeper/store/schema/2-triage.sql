-- Kept so that a list of tickets need not ask git. Revisions of format 1 have no row.
CREATE TABLE revision_sizes (
    revision INTEGER PRIMARY KEY REFERENCES revisions (id),
    files INTEGER NOT NULL,
    added INTEGER NOT NULL,
    removed INTEGER NOT NULL
);

-- The revisions whose lines were put before each person. `seen` also counts a list of files.
CREATE TABLE shown_revisions (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    actor TEXT NOT NULL,
    PRIMARY KEY (revision, actor)
) WITHOUT ROWID;

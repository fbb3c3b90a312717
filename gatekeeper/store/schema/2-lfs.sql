-- The revisions that were looked through for Git LFS pointers. One that an older release stored is not here yet.
CREATE TABLE lfs_scans (revision INTEGER PRIMARY KEY REFERENCES revisions (id));

-- Each pointer that a revision's commits write or replace.
CREATE TABLE lfs_files (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    path TEXT NOT NULL,
    oid TEXT,                   -- with size, the content that a landing needs; NULL if it needs none
    size INTEGER
);
CREATE INDEX lfs_files_by_revision ON lfs_files (revision);

-- What came after what, by row numbers and not by the clock, which can be set back.

-- The newest rows at the moment when a run got its outcome.
CREATE TABLE run_ends (
    run INTEGER PRIMARY KEY REFERENCES runs (id),
    last_run INTEGER NOT NULL,
    last_revision INTEGER NOT NULL,
    last_review INTEGER NOT NULL
);
CREATE TRIGGER run_ended AFTER UPDATE OF outcome ON runs WHEN old.outcome IS NULL AND new.outcome NOT NULL BEGIN
    INSERT OR IGNORE INTO run_ends VALUES (
        new.id,
        (SELECT max(id) FROM runs),
        (SELECT coalesce(max(id), 0) FROM revisions),
        (SELECT coalesce(max(id), 0) FROM reviews)
    );
END;

-- The newest attempt at a check at the moment when a revision was made.
CREATE TABLE revision_starts (revision INTEGER PRIMARY KEY REFERENCES revisions (id), last_attempt INTEGER NOT NULL);
CREATE TRIGGER revision_made AFTER INSERT ON revisions BEGIN
    INSERT INTO revision_starts VALUES (new.id, (SELECT coalesce(max(id), 0) FROM check_attempts));
END;

-- Format 1 has only the times.
INSERT INTO run_ends
SELECT id,
    (SELECT coalesce(max(id), 0) FROM runs WHERE ticket = ended.ticket AND created_at < ended.at),
    (SELECT coalesce(max(id), 0) FROM revisions WHERE ticket = ended.ticket AND created_at <= ended.at),
    (SELECT coalesce(max(id), 0) FROM reviews WHERE ticket = ended.ticket AND created_at <= ended.at)
FROM (SELECT id, ticket, coalesce(ended_at, created_at) AS at FROM runs WHERE outcome NOT NULL) AS ended;
INSERT INTO revision_starts
SELECT id, (SELECT coalesce(max(id), 0) FROM check_attempts WHERE ticket = revisions.ticket AND started_at < created_at)
FROM revisions;

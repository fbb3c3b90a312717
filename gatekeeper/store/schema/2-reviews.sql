-- Runs that only pass on review feedback. Asking for one is not authorship.
CREATE TABLE relayed_runs (run INTEGER PRIMARY KEY REFERENCES runs (id));

-- The check's definition when it was waived. NULL in format 1, whose waivers are dated by the ledger.
ALTER TABLE waivers ADD COLUMN definition TEXT;

-- What each detector was given when it last looked at a revision. It looks again when that changes.
CREATE TABLE flag_inputs (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    code TEXT NOT NULL,
    inputs TEXT NOT NULL,
    PRIMARY KEY (revision, code)
) WITHOUT ROWID;
-- These take no settings, so what they found holds unless they were ever switched off.
INSERT INTO flag_inputs SELECT revisions.id, codes.value, ''
FROM revisions, json_each('["tests-weakened", "undoes-landed", "conflict-markers", "run-failed"]') AS codes
WHERE NOT EXISTS (SELECT 1 FROM ledger WHERE kind = 'config' AND instr(detail, '"' || codes.value || '"'));

-- The findings that an approval accepted. One that is found later is not among them.
CREATE TABLE accepted_flags (
    review INTEGER NOT NULL REFERENCES reviews (id),
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (review, fingerprint)
) WITHOUT ROWID;
INSERT OR IGNORE INTO accepted_flags SELECT id, fingerprint FROM reviews JOIN flags USING (revision)
WHERE instr(' ' || accepted || ' ', ' ' || code || ' ');

-- Decisions of people who were removed, or lost the review role, before the ticket landed.
CREATE TABLE void_reviews (review INTEGER PRIMARY KEY REFERENCES reviews (id));
ALTER TABLE waivers ADD COLUMN void INTEGER NOT NULL DEFAULT 0;
CREATE TEMP TABLE lost_roles AS SELECT lower(json_extract(detail, '$.user')) AS person, at FROM ledger
WHERE kind = 'access' AND (json_extract(detail, '$.action') = 'user-removed'
    OR json_extract(detail, '$.action') = 'role-changed' AND json_extract(detail, '$.role') IN ('read', 'push'));
INSERT OR IGNORE INTO void_reviews SELECT id FROM reviews JOIN lost_roles ON person = lower(actor)
WHERE created_at <= at AND kind IN ('approve', 'dismiss')
    AND ticket IN (SELECT id FROM tickets WHERE state != 'merged');
UPDATE waivers SET void = 1 WHERE ticket IN (SELECT id FROM tickets WHERE state != 'merged')
    AND EXISTS (SELECT 1 FROM lost_roles WHERE person = lower(actor) AND created_at <= at);
DROP TABLE lost_roles;

-- The few landings that can give a path a filter, found without reading through the others.
CREATE INDEX attribute_changes ON revision_paths (revision) WHERE CAST(path AS TEXT) LIKE '%.gitattributes';
CREATE INDEX landings_imported ON landings (branch) WHERE kind = 'import' AND state = 'landed';

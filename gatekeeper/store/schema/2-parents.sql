-- A footing is a commit that a ticket was put on before its parents landed: one parent's revision, or a merge
-- of several and the branch that the gate made. A revision whose base is a footing changes only what is above it.
CREATE TABLE footings (
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    sha TEXT NOT NULL,
    parent INTEGER NOT NULL REFERENCES tickets (id),
    parent_sha TEXT NOT NULL,   -- the parent's revision that it holds
    PRIMARY KEY (ticket, sha, parent)
) WITHOUT ROWID;
CREATE INDEX footings_by_sha ON footings (sha);
CREATE INDEX ticket_waits_by_parent ON ticket_waits (waits_for);

-- What a ticket that waits is to be put on, as last worked out from parents that had all passed.
CREATE TABLE next_footings (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    parents TEXT NOT NULL,      -- the commits of their revisions
    tip TEXT NOT NULL,
    sha TEXT,
    trouble TEXT                -- JSON: why there is no such commit
);

-- A ticket that has had a footing follows its parents. These are triggers because hooks note landings too.
CREATE VIEW follow (ticket) AS SELECT 0;
CREATE TRIGGER add_follow_job INSTEAD OF INSERT ON follow
BEGIN
    INSERT INTO jobs (ticket, kind, actor, arguments, created_at)
    SELECT id, 'update', author, '{"follow": true}', strftime('%Y-%m-%dT%H:%M:%fZ') FROM tickets
    WHERE id = new.ticket AND state = 'open' AND id IN (SELECT ticket FROM footings) AND NOT EXISTS (
        SELECT 1 FROM jobs WHERE ticket = new.ticket AND state = 'waiting' AND arguments = '{"follow": true}'
    );
END;
CREATE TRIGGER follow_revision AFTER INSERT ON revisions
BEGIN INSERT INTO follow SELECT ticket FROM ticket_waits WHERE waits_for = new.ticket; END;
CREATE TRIGGER follow_parent AFTER UPDATE OF state ON tickets WHEN new.state NOT IN (old.state, 'closed')
BEGIN INSERT INTO follow SELECT ticket FROM ticket_waits WHERE waits_for = new.id UNION SELECT new.id; END;
CREATE TRIGGER follow_new_parent AFTER INSERT ON ticket_waits BEGIN INSERT INTO follow VALUES (new.ticket); END;
CREATE TRIGGER follow_lost_parent AFTER DELETE ON ticket_waits BEGIN INSERT INTO follow VALUES (old.ticket); END;

-- Whether a parent has passed rests on these too.
CREATE TRIGGER check_ended AFTER UPDATE OF status ON check_attempts BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER check_waived AFTER INSERT ON waivers BEGIN INSERT INTO queue_change VALUES (1); END;

-- What each running landing expects to land, so that the next in its branch's line can be checked on top of that.
CREATE TABLE forecasts (
    job INTEGER PRIMARY KEY REFERENCES jobs (id),
    state TEXT NOT NULL CHECK (state IN ('checking', 'passed', 'blocked', 'left')),
    onto TEXT NOT NULL DEFAULT '',          -- the tree that it expects the branch to have at its turn
    on_top_of INTEGER,                      -- the ticket that gives that tree; NULL for the tip
    revision INTEGER,
    tree TEXT NOT NULL DEFAULT '',
    sha TEXT NOT NULL DEFAULT ''            -- a throwaway commit of that tree
);
CREATE TRIGGER forecast_lapsed AFTER UPDATE OF state ON jobs BEGIN DELETE FROM forecasts WHERE job = new.id; END;
CREATE TRIGGER line_left AFTER INSERT ON forecasts WHEN new.state = 'left'
BEGIN INSERT INTO queue_change VALUES (1); END;

-- Tickets that are to land as soon as they are ready.
CREATE TABLE landing_wishes (ticket INTEGER PRIMARY KEY REFERENCES tickets (id), actor TEXT NOT NULL);
CREATE TRIGGER wish_made AFTER INSERT ON landing_wishes BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER wish_lapsed AFTER UPDATE OF state ON tickets WHEN new.state != 'open'
BEGIN DELETE FROM landing_wishes WHERE ticket = new.id; END;

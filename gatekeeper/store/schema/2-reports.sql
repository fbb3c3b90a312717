-- What an agent said of its work when it finished. A revision names its run, and an update keeps that name.
CREATE TABLE reports (
    run INTEGER PRIMARY KEY REFERENCES runs (id),
    status TEXT NOT NULL,
    text TEXT                   -- NULL once the conversation is deleted
);

-- Files that a person has marked as viewed. `version` names both sides of the diff that they saw.
CREATE TABLE viewed_files (
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    actor TEXT NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (ticket, actor, version)
) WITHOUT ROWID;

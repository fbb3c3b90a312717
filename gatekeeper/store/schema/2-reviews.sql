-- Runs that only pass on review feedback. Asking for one is not authorship.
CREATE TABLE relayed_runs (run INTEGER PRIMARY KEY REFERENCES runs (id));

-- Reviews whose `line` is one that the change removes, and so is counted on the old side of the diff.
CREATE TABLE removed_line_reviews (
    review INTEGER PRIMARY KEY REFERENCES reviews (id),
    since INTEGER               -- the number of the revision that the diff began at; NULL for the whole change
);

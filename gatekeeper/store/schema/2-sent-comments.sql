-- The comments that a run's prompt holds. Deleting a conversation leaves these.
CREATE TABLE sent_comments (
    review INTEGER NOT NULL REFERENCES reviews (id),
    run INTEGER NOT NULL REFERENCES runs (id),
    PRIMARY KEY (review, run)
) WITHOUT ROWID;

-- Format 1 kept only the prompts, in which a comment ends a section that names its author.
INSERT INTO sent_comments
SELECT reviews.id, runs.id FROM reviews JOIN runs USING (ticket)
WHERE message != '' AND role = 'work' AND runs.created_at >= reviews.created_at
    AND instr(prompt, char(10) || '## ' || reviews.actor || ' ')
    AND instr(prompt || char(10), char(10, 10) || message || char(10));

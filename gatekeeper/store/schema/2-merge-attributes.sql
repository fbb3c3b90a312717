-- A cache, whose merges were made without the branch's merge attributes.
DELETE FROM replays;

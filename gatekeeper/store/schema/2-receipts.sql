-- What the hook relied on when it allowed a landing: JSON from `core/grounds.py`. Only while receipts.sign is on.
CREATE TABLE landing_grounds (
    landing INTEGER PRIMARY KEY REFERENCES landings (id) ON DELETE CASCADE,
    grounds TEXT NOT NULL
);

-- Decisions whose author showed a token. Any other name is only what its process called itself.
CREATE TABLE authenticated_reviews (review INTEGER PRIMARY KEY REFERENCES reviews (id));
CREATE TABLE authenticated_waivers (waiver INTEGER PRIMARY KEY REFERENCES waivers (id));

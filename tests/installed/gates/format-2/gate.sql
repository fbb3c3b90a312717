BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'gatekeeper','format_1','2026-12-30 05:13:45.468560+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'gatekeeper','format_2','2026-12-30 05:13:45.549269+00:00');
CREATE TABLE accepted_flags (
    review INTEGER NOT NULL REFERENCES reviews (id),
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (review, fingerprint)
) WITHOUT ROWID;
CREATE TABLE agent_reviews (
    id INTEGER PRIMARY KEY,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    revision INTEGER NOT NULL REFERENCES revisions (id),
    agent TEXT NOT NULL,
    run INTEGER,                -- NULL if it could not be started
    status TEXT NOT NULL CHECK (status IN ('running', 'clear', 'blocking', 'failed')),
    summary TEXT NOT NULL,      -- for a failed review, the cause
    findings TEXT NOT NULL,     -- JSON
    created_at TEXT NOT NULL
);
CREATE TABLE assignment_messages (
    assignment INTEGER NOT NULL REFERENCES assignments (id),
    to_worker INTEGER NOT NULL,
    number INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (to_worker, assignment, number)
);
CREATE TABLE assignments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('check', 'run')),
    state TEXT NOT NULL DEFAULT 'offered' CHECK (state IN ('offered', 'claimed', 'ended')),
    title TEXT NOT NULL,
    job INTEGER,
    attempt INTEGER,
    run INTEGER,
    owner TEXT NOT NULL,                    -- the process on the gate's machine that waits for it
    wanted TEXT NOT NULL DEFAULT '',        -- the only worker that may claim it
    takes_slot INTEGER NOT NULL DEFAULT 1,
    task TEXT NOT NULL,                     -- JSON: what to do. Emptied at the end
    worker TEXT,
    folder TEXT,
    process TEXT,
    expires REAL NOT NULL DEFAULT 0,
    began_on TEXT NOT NULL DEFAULT '',      -- the tree of the ticket's clone when a run was offered
    work TEXT                               -- JSON: a run's newest work, until the ticket's clone has it
);
CREATE TABLE attachments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket INTEGER REFERENCES tickets (id),     -- NULL while the form that it was pasted into is unsent
    run INTEGER REFERENCES runs (id),           -- the prompt that it came with
    name TEXT NOT NULL,
    image_type TEXT,                            -- the media type, if it is a picture that models read
    actor TEXT NOT NULL,
    created_at TEXT NOT NULL,
    content BLOB NOT NULL,
    UNIQUE (ticket, name)
);
CREATE TABLE authenticated_reviews (review INTEGER PRIMARY KEY REFERENCES reviews (id));
CREATE TABLE authenticated_waivers (waiver INTEGER PRIMARY KEY REFERENCES waivers (id));
CREATE TABLE carries (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    source INTEGER NOT NULL REFERENCES revisions (id),
    commits_match INTEGER NOT NULL,
    PRIMARY KEY (revision, source)
) WITHOUT ROWID;
CREATE TABLE check_attempts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('running', 'passed', 'failed', 'timed-out', 'could-not-run')),
    ticket INTEGER REFERENCES tickets (id),     -- NULL when the branch's tip was tried for no ticket
    sha TEXT NOT NULL DEFAULT '',
    actor TEXT NOT NULL DEFAULT '',
    process TEXT NOT NULL DEFAULT '0-none',     -- running means that this process is alive
    confined INTEGER NOT NULL DEFAULT 0,
    exit_status INTEGER,
    reason TEXT NOT NULL DEFAULT '',            -- why it did not pass
    next_step TEXT NOT NULL DEFAULT '',
    started_at TEXT NOT NULL DEFAULT '',
    seconds REAL
);
INSERT INTO "check_attempts" VALUES(1,'121722e6631ce5a943082b0d5e556bf9056f3281','tests','090f530222daf38f','passed',1,'8686da8ce5ad51f2d18bec5235ad610cdd851739','dev','24447-319498-0',1,0,'','','2026-12-30T05:13:47.480Z',0.08);
INSERT INTO "check_attempts" VALUES(2,'121722e6631ce5a943082b0d5e556bf9056f3281','style','bade93fdf32e583e','passed',1,'8686da8ce5ad51f2d18bec5235ad610cdd851739','dev','24447-319498-0',1,0,'','','2026-12-30T05:13:47.565Z',0.04);
INSERT INTO "check_attempts" VALUES(3,'bfc27e2125a278823b1ee31ff2403032798ac738','tests','090f530222daf38f','passed',1,'056bc6a7dfdc3440fffb2d05791e7d55b1776f4c','dev','24807-319679-0',1,0,'','','2026-12-30T05:13:49.288Z',0.09);
INSERT INTO "check_attempts" VALUES(4,'bfc27e2125a278823b1ee31ff2403032798ac738','style','bade93fdf32e583e','passed',1,'056bc6a7dfdc3440fffb2d05791e7d55b1776f4c','dev','24807-319679-0',1,0,'','','2026-12-30T05:13:49.381Z',0.04);
INSERT INTO "check_attempts" VALUES(5,'17b54958252f9af610d2f6fd5de65f462a0d9b25','tests','090f530222daf38f','passed',3,'c165f53ea9d1e054dc02f57df61b282078d98ce8','dev','24061-319262-0',1,0,'','','2026-12-30T05:13:51.387Z',0.07);
INSERT INTO "check_attempts" VALUES(6,'17b54958252f9af610d2f6fd5de65f462a0d9b25','style','bade93fdf32e583e','failed',3,'c165f53ea9d1e054dc02f57df61b282078d98ce8','dev','24061-319262-0',1,1,'It exited with 1.','','2026-12-30T05:13:51.458Z',0.04);
CREATE TABLE commit_owners (sha TEXT PRIMARY KEY, ticket INTEGER NOT NULL REFERENCES tickets (id)) WITHOUT ROWID;
INSERT INTO "commit_owners" VALUES('2a36cfb80fd6cb0806998e7eab58f6fd7b9d81b6',1);
INSERT INTO "commit_owners" VALUES('9919506bb4897cdb9674a6f1e23422736e53d39e',1);
INSERT INTO "commit_owners" VALUES('e4756c03ae1453bf3122d494f18ea2443f34fafd',3);
CREATE TABLE config_cache (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    digest TEXT NOT NULL,
    writer TEXT NOT NULL,
    rules BLOB NOT NULL,
    settings TEXT NOT NULL
);
INSERT INTO "config_cache" VALUES(1,'7198deea6cf2545dac62d42eac183acca4af19122cfd9dfb28b6d3ec589f9957','0.2.0 4 cpython-311',X'FBDA0970726F746563746564A9017A046D61696EDA09617070726F76616C73E901000000DA0D73656C665F617070726F76616C54DA0F72657175697265645F636865636B73FBFA0574657374737A1030393066353330323232646166333866FA057374796C657A106261646539336664663332653538336530DA086D61785F72656673E9E8030000DA0B6D61785F636F6D6D697473E910270000DA10666F6C6C6F77735F757073747265616D46DA0F626C6F636B65645F7369676E616C73A900DA0A706174685F72756C65735B00000000DA0B636865636B5F7061746873FB30DA0D70726F6265645F636865636B73FB30DA0C676C6F62735F646967657374DA0030','{"version": 1, "protected": ["main"], "review.approvals": 1, "review.self_approval": true, "review.reviewer": "", "review.max_rounds": 0, "merge.strategy": "squash", "merge.parallel": null, "merge.auto": false, "merge.sign": false, "checks.tests.run": "echo Testing && test -f README.md", "checks.tests.timeout": 600.0, "checks.tests.required": true, "checks.tests.network": false, "checks.tests.paths": [], "checks.tests.probe": false, "checks.tests.cache": [], "checks.style.run": "test ! -f untidy.txt", "checks.style.timeout": 600.0, "checks.style.required": true, "checks.style.network": false, "checks.style.paths": [], "checks.style.probe": false, "checks.style.cache": [], "runner.agent": "sh", "runner.setup": "", "runner.setup_inputs": [], "runner.copy": [], "runner.parallel": 4, "runner.max_time": 7200.0, "runner.max_steps": 500, "runner.max_cost": null, "runner.notify": "", "runner.permissions": "ask", "runner.answer_timeout": 900.0, "runner.keep_warm": 120.0, "runner.retries": 3, "runner.resume": false, "runner.budget": null, "runner.budget_window": 86400.0, "runner.start_after": "landed", "runner.resolve_conflicts": false, "runner.tools": true, "sandbox.mode": "auto", "sandbox.read": [], "sandbox.write": [], "sandbox.pass_env": [], "sandbox.network": "open", "sandbox.allow": [], "sandbox.max_memory": null, "sandbox.max_processes": null, "sandbox.max_disk": null, "agents.sh.kind": "", "agents.sh.command": ["sh"], "agents.sh.model": "", "agents.sh.effort": "", "agents.sh.mode": "build", "agents.sh.port": 0, "flags.sensitive_paths": [], "flags.max_file_size": 1000000, "flags.off": [], "flags.block": [], "upstream.url": "", "upstream.mode": "push", "limits.refs": 1000, "limits.commits": 10000, "limits.pack_size": 2000000000, "limits.min_free_disk": 100000000, "workers.temporal": "", "workers.jobs": ["check", "run"], "workers.lease": 60.0, "receipts.sign": false}');
CREATE TABLE controls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs (id),
    actor TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('stop', 'answer')),
    data TEXT NOT NULL
);
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,   -- a cursor, so never used twice
    session INTEGER NOT NULL,
    run INTEGER NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,1,1,'{"type":"queued","prompt":"echo Hello > greeting.txt; echo Wrote the greeting.","role":"work","actor":"dev","agent":"sh"}');
INSERT INTO "events" VALUES(2,1,1,'{"type":"started","confined":true,"reason":"Agents, set-up and checks run inside bubblewrap."}');
INSERT INTO "events" VALUES(3,1,1,'{"type":"progress","message":"Cloning for T-1","fleeting":true}');
INSERT INTO "events" VALUES(4,1,1,'{"type":"step","subagent":false}');
INSERT INTO "events" VALUES(5,1,1,'{"type":"text","part":"output","text":"Wrote the greeting.\n","channel":"text","replace":false,"subagent":false}');
INSERT INTO "events" VALUES(6,1,1,'{"type":"end","status":"finished","error":null,"passing":false,"retry_at":null}');
INSERT INTO "events" VALUES(7,1,1,'{"type":"finished","outcome":"succeeded","error":null,"snapshot":"2a36cfb80fd6cb0806998e7eab58f6fd7b9d81b6","revision":1,"commit":"2a36cfb80fd6cb0806998e7eab58f6fd7b9d81b6"}');
INSERT INTO "events" VALUES(8,1,1,'{"type":"progress","message":"T-1: check tests is running","fleeting":true}');
INSERT INTO "events" VALUES(9,1,1,'{"type":"progress","message":"T-1: check tests passed in 0.1s","fleeting":false}');
INSERT INTO "events" VALUES(10,1,1,'{"type":"progress","message":"T-1: check style is running","fleeting":true}');
INSERT INTO "events" VALUES(11,1,1,'{"type":"progress","message":"T-1: check style passed in 0s","fleeting":false}');
INSERT INTO "events" VALUES(12,1,1,'{"type":"rested"}');
INSERT INTO "events" VALUES(13,1,2,'{"type":"queued","prompt":"echo ''Hello, \u4e16\u754c'' > greeting.txt; echo Now it greets the world.","role":"work","actor":"dev","agent":"sh"}');
INSERT INTO "events" VALUES(14,1,2,'{"type":"started","confined":true,"reason":"Agents, set-up and checks run inside bubblewrap."}');
INSERT INTO "events" VALUES(15,1,2,'{"type":"step","subagent":false}');
INSERT INTO "events" VALUES(16,1,2,'{"type":"text","part":"output","text":"Now it greets the world.\n","channel":"text","replace":false,"subagent":false}');
INSERT INTO "events" VALUES(17,1,2,'{"type":"end","status":"finished","error":null,"passing":false,"retry_at":null}');
INSERT INTO "events" VALUES(18,1,2,'{"type":"finished","outcome":"succeeded","error":null,"snapshot":"9919506bb4897cdb9674a6f1e23422736e53d39e","revision":2,"commit":"9919506bb4897cdb9674a6f1e23422736e53d39e"}');
INSERT INTO "events" VALUES(19,1,2,'{"type":"progress","message":"T-1: check tests is running","fleeting":true}');
INSERT INTO "events" VALUES(20,1,2,'{"type":"progress","message":"T-1: check tests passed in 0.1s","fleeting":false}');
INSERT INTO "events" VALUES(21,1,2,'{"type":"progress","message":"T-1: check style is running","fleeting":true}');
INSERT INTO "events" VALUES(22,1,2,'{"type":"progress","message":"T-1: check style passed in 0s","fleeting":false}');
INSERT INTO "events" VALUES(23,1,2,'{"type":"rested"}');
INSERT INTO "events" VALUES(24,2,3,'{"type":"queued","prompt":"echo half > half.txt; exit 3","role":"work","actor":"dev","agent":"sh"}');
INSERT INTO "events" VALUES(25,2,3,'{"type":"started","confined":true,"reason":"Agents, set-up and checks run inside bubblewrap."}');
INSERT INTO "events" VALUES(26,2,3,'{"type":"progress","message":"Cloning for T-2","fleeting":true}');
INSERT INTO "events" VALUES(27,2,3,'{"type":"step","subagent":false}');
INSERT INTO "events" VALUES(28,2,3,'{"type":"end","status":"failed","error":{"code":"agent-failed","message":"The agent sh exited with status 3 and gave no reason.","next":"Check agents.sh.command, then run the agent again. If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."},"passing":false,"retry_at":null}');
INSERT INTO "events" VALUES(29,2,3,'{"type":"finished","outcome":"failed","error":{"code":"agent-failed","message":"The agent sh exited with status 3 and gave no reason.","next":"Check agents.sh.command, then run the agent again. If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."},"snapshot":"57b50a1cdee035a0be237db32af9d26066644252","revision":null,"commit":null}');
INSERT INTO "events" VALUES(30,2,3,'{"type":"rested"}');
CREATE TABLE flag_inputs (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    code TEXT NOT NULL,
    inputs TEXT NOT NULL,
    PRIMARY KEY (revision, code)
) WITHOUT ROWID;
INSERT INTO "flag_inputs" VALUES(1,'conflict-markers','');
INSERT INTO "flag_inputs" VALUES(1,'error-swallowed','');
INSERT INTO "flag_inputs" VALUES(1,'filtered-file','');
INSERT INTO "flag_inputs" VALUES(1,'large-change','');
INSERT INTO "flag_inputs" VALUES(1,'large-file','1000000');
INSERT INTO "flag_inputs" VALUES(1,'lint-silenced','');
INSERT INTO "flag_inputs" VALUES(1,'name-clash','');
INSERT INTO "flag_inputs" VALUES(1,'new-dependency','');
INSERT INTO "flag_inputs" VALUES(1,'no-tests','');
INSERT INTO "flag_inputs" VALUES(1,'not-shown','');
INSERT INTO "flag_inputs" VALUES(1,'out-of-scope','[]');
INSERT INTO "flag_inputs" VALUES(1,'run-failed','');
INSERT INTO "flag_inputs" VALUES(1,'secret','c239ab244d6cbd278268b0f1749baf00ff6b4b2d87e9de9e842c3f3b8e97554b');
INSERT INTO "flag_inputs" VALUES(1,'sensitive-path','[]');
INSERT INTO "flag_inputs" VALUES(1,'stub','');
INSERT INTO "flag_inputs" VALUES(1,'test-aware','');
INSERT INTO "flag_inputs" VALUES(1,'tests-changed','');
INSERT INTO "flag_inputs" VALUES(1,'tests-weakened','');
INSERT INTO "flag_inputs" VALUES(1,'undoes-landed','');
INSERT INTO "flag_inputs" VALUES(1,'unfinished','');
INSERT INTO "flag_inputs" VALUES(2,'conflict-markers','');
INSERT INTO "flag_inputs" VALUES(2,'error-swallowed','');
INSERT INTO "flag_inputs" VALUES(2,'filtered-file','');
INSERT INTO "flag_inputs" VALUES(2,'large-change','');
INSERT INTO "flag_inputs" VALUES(2,'large-file','1000000');
INSERT INTO "flag_inputs" VALUES(2,'lint-silenced','');
INSERT INTO "flag_inputs" VALUES(2,'name-clash','');
INSERT INTO "flag_inputs" VALUES(2,'new-dependency','');
INSERT INTO "flag_inputs" VALUES(2,'no-tests','');
INSERT INTO "flag_inputs" VALUES(2,'not-shown','');
INSERT INTO "flag_inputs" VALUES(2,'out-of-scope','[]');
INSERT INTO "flag_inputs" VALUES(2,'run-failed','');
INSERT INTO "flag_inputs" VALUES(2,'secret','c239ab244d6cbd278268b0f1749baf00ff6b4b2d87e9de9e842c3f3b8e97554b');
INSERT INTO "flag_inputs" VALUES(2,'sensitive-path','[]');
INSERT INTO "flag_inputs" VALUES(2,'stub','');
INSERT INTO "flag_inputs" VALUES(2,'test-aware','');
INSERT INTO "flag_inputs" VALUES(2,'tests-changed','');
INSERT INTO "flag_inputs" VALUES(2,'tests-weakened','');
INSERT INTO "flag_inputs" VALUES(2,'undoes-landed','');
INSERT INTO "flag_inputs" VALUES(2,'unfinished','');
INSERT INTO "flag_inputs" VALUES(3,'conflict-markers','');
INSERT INTO "flag_inputs" VALUES(3,'error-swallowed','');
INSERT INTO "flag_inputs" VALUES(3,'filtered-file','');
INSERT INTO "flag_inputs" VALUES(3,'large-change','');
INSERT INTO "flag_inputs" VALUES(3,'large-file','1000000');
INSERT INTO "flag_inputs" VALUES(3,'lint-silenced','');
INSERT INTO "flag_inputs" VALUES(3,'name-clash','');
INSERT INTO "flag_inputs" VALUES(3,'new-dependency','');
INSERT INTO "flag_inputs" VALUES(3,'no-tests','');
INSERT INTO "flag_inputs" VALUES(3,'not-shown','');
INSERT INTO "flag_inputs" VALUES(3,'out-of-scope','[]');
INSERT INTO "flag_inputs" VALUES(3,'run-failed','');
INSERT INTO "flag_inputs" VALUES(3,'secret','c51c3efa1dc48989efaa05f8a1e2720cbec4fa26c5306352da0b3e5833aa4cef');
INSERT INTO "flag_inputs" VALUES(3,'sensitive-path','[]');
INSERT INTO "flag_inputs" VALUES(3,'stub','');
INSERT INTO "flag_inputs" VALUES(3,'test-aware','');
INSERT INTO "flag_inputs" VALUES(3,'tests-changed','');
INSERT INTO "flag_inputs" VALUES(3,'tests-weakened','');
INSERT INTO "flag_inputs" VALUES(3,'undoes-landed','');
INSERT INTO "flag_inputs" VALUES(3,'unfinished','');
CREATE TABLE flags (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    code TEXT NOT NULL,
    path TEXT,
    line INTEGER,
    reason TEXT NOT NULL,
    fingerprint TEXT NOT NULL   -- equal for the same finding in a rebased revision
);
CREATE TABLE follow_ups (
    id INTEGER PRIMARY KEY,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    run INTEGER NOT NULL REFERENCES runs (id),
    agent TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    after INTEGER NOT NULL,     -- whether it needs that ticket's work
    created_at TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'proposed' CHECK (state IN ('proposed', 'taken', 'dropped')),
    decided_by TEXT,
    taken_as INTEGER REFERENCES tickets (id)
);
CREATE TABLE followed_tips (branch TEXT PRIMARY KEY, tip TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE footings (
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    sha TEXT NOT NULL,
    parent INTEGER NOT NULL REFERENCES tickets (id),
    parent_sha TEXT NOT NULL,   -- the parent's revision that it holds
    PRIMARY KEY (ticket, sha, parent)
) WITHOUT ROWID;
CREATE TABLE footprints (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    old_tree TEXT NOT NULL,
    new_tree TEXT NOT NULL,
    globs TEXT NOT NULL,        -- a digest of those that the paths were matched with
    footprint BLOB NOT NULL
);
CREATE TABLE forecasts (
    job INTEGER PRIMARY KEY REFERENCES jobs (id),
    state TEXT NOT NULL CHECK (state IN ('checking', 'passed', 'blocked', 'left')),
    onto TEXT NOT NULL DEFAULT '',          -- the tree that it expects the branch to have at its turn
    on_top_of INTEGER,                      -- the ticket that gives that tree; NULL for the tip
    revision INTEGER,
    tree TEXT NOT NULL DEFAULT '',
    sha TEXT NOT NULL DEFAULT ''            -- a throwaway commit of that tree
);
CREATE TABLE handovers (
    revision INTEGER PRIMARY KEY REFERENCES revisions (id),
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    next_step TEXT NOT NULL
);
CREATE TABLE held_rounds (
    revision INTEGER PRIMARY KEY REFERENCES revisions (id),
    tip TEXT NOT NULL,
    attempt INTEGER NOT NULL REFERENCES check_attempts (id)     -- the failure on that tip
);
CREATE TABLE holds (account TEXT PRIMARY KEY, reason TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE imports (
    branch TEXT PRIMARY KEY,
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    url TEXT NOT NULL,          -- as config_cache.settings spells it, so without credentials
    process TEXT NOT NULL,      -- the record is void once this process is gone
    at TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    arguments TEXT NOT NULL DEFAULT '{}',   -- JSON
    state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'running', 'done', 'failed', 'cancelled')),
    run INTEGER REFERENCES runs (id),       -- the run that it carries out, saves or follows up
    cause INTEGER REFERENCES runs (id),     -- the run that led to that one
    repeats INTEGER NOT NULL DEFAULT 0,     -- its run is another try at the cause's task
    account TEXT NOT NULL DEFAULT '',       -- whose usage limit and login its agent needs
    owner TEXT,                             -- the foreground command that waits for it
    environment TEXT NOT NULL DEFAULT '',   -- names the file with the variables of whoever asked
    due REAL NOT NULL DEFAULT 0,            -- seconds since 1970
    waiting TEXT,                           -- JSON: why, as last worked out
    lease INTEGER NOT NULL DEFAULT 0,       -- raised at each start. Only its holder may write
    process TEXT NOT NULL DEFAULT '0-none',
    sent INTEGER NOT NULL DEFAULT 0,        -- the prompt may have reached the agent, so it is never sent again
    deaths INTEGER NOT NULL DEFAULT 0,
    progress TEXT NOT NULL DEFAULT '',      -- the last thing that it said. A job of release 0.1 may still write it
    advice TEXT NOT NULL DEFAULT '{}',      -- JSON: the commands in that text
    error TEXT,                             -- JSON: code, message, next
    revision INTEGER,                       -- the ticket's newest when it failed. A later one outdates the error
    observable INTEGER NOT NULL DEFAULT 0,  -- the error's cause can be looked for, to see whether it has gone
    dismissed INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL,
    finished_at TEXT
);
INSERT INTO "jobs" VALUES(1,1,'run','dev','{"keep_warm": false, "ticket_text": false, "defaults": ["agent", "model", "effort"]}','done',1,NULL,0,'sh','24061-319262-0','8827dec19d4b6992',0.0,NULL,1,'24202-319391-0',1,0,'','{}',NULL,NULL,0,0,'2026-12-30T05:13:45.896Z','2026-12-30T05:13:47.119Z');
INSERT INTO "jobs" VALUES(2,1,'check','dev','{}','done',1,NULL,0,'',NULL,'8827dec19d4b6992',0.0,NULL,1,'24447-319498-0',0,0,'','{}',NULL,NULL,0,0,'2026-12-30T05:13:47.119Z','2026-12-30T05:13:47.613Z');
INSERT INTO "jobs" VALUES(3,1,'run','dev','{"keep_warm": false, "ticket_text": false, "defaults": ["agent", "model", "effort"]}','done',2,NULL,0,'sh','24061-319262-0','8827dec19d4b6992',0.0,NULL,1,'24598-319577-0',1,0,'','{}',NULL,NULL,0,0,'2026-12-30T05:13:47.791Z','2026-12-30T05:13:48.928Z');
INSERT INTO "jobs" VALUES(4,1,'check','dev','{}','done',2,NULL,0,'',NULL,'8827dec19d4b6992',0.0,NULL,1,'24807-319679-0',0,0,'','{}',NULL,NULL,0,0,'2026-12-30T05:13:48.928Z','2026-12-30T05:13:49.428Z');
INSERT INTO "jobs" VALUES(5,1,'merge','dev','{}','done',NULL,NULL,0,'','24061-319262-0','8827dec19d4b6992',0.0,NULL,1,'24061-319262-0',0,0,'T-1: landing','{}',NULL,NULL,0,0,'2026-12-30T05:13:49.708Z','2026-12-30T05:13:49.948Z');
INSERT INTO "jobs" VALUES(6,2,'run','dev','{"keep_warm": false, "ticket_text": false, "defaults": ["agent", "model", "effort"]}','failed',3,NULL,0,'sh','24061-319262-0','8827dec19d4b6992',0.0,NULL,1,'25122-319796-0',1,0,'','{}','{"code": "agent-failed", "message": "The agent sh exited with status 3 and gave no reason.", "next": "Check agents.sh.command, then run the agent again. If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."}',NULL,0,0,'2026-12-30T05:13:49.988Z','2026-12-30T05:13:50.837Z');
INSERT INTO "jobs" VALUES(7,3,'check','dev','{"name": null, "fresh": false, "base": false}','done',NULL,NULL,0,'','24061-319262-0','8827dec19d4b6992',0.0,NULL,1,'24061-319262-0',0,0,'','{}',NULL,NULL,0,0,'2026-12-30T05:13:51.370Z','2026-12-30T05:13:51.499Z');
CREATE TABLE landing_grounds (
    landing INTEGER PRIMARY KEY REFERENCES landings (id) ON DELETE CASCADE,
    grounds TEXT NOT NULL
);
CREATE TABLE landing_rules (
    landing INTEGER NOT NULL REFERENCES landings (id) ON DELETE CASCADE,
    rule TEXT NOT NULL,
    PRIMARY KEY (landing, rule)
) WITHOUT ROWID;
CREATE TABLE landing_wishes (ticket INTEGER PRIMARY KEY REFERENCES tickets (id), actor TEXT NOT NULL);
CREATE TABLE landings (
    id INTEGER PRIMARY KEY,
    branch TEXT NOT NULL,
    kind TEXT NOT NULL,         -- fast-forward, merge, squash; or with no ticket: seed, create, import
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    ticket INTEGER REFERENCES tickets (id),
    revision INTEGER REFERENCES revisions (id),
    approvers TEXT NOT NULL,    -- one name a line
    actor TEXT NOT NULL,
    process TEXT NOT NULL,      -- the receive-pack that holds the claim
    state TEXT NOT NULL CHECK (state IN ('claimed', 'landed', 'expired')),
    at TEXT NOT NULL
);
INSERT INTO "landings" VALUES(1,'main','seed','0000000000000000000000000000000000000000','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3',NULL,NULL,'','dev','24061-319262-0','landed','2026-12-30T05:13:45.611Z');
INSERT INTO "landings" VALUES(2,'main','squash','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','c3b5c7d7c5741d42c97922aaa51ae99c6fd396d4',1,2,'member','dev','25017-319759-0','landed','2026-12-30T05:13:49.805Z');
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    ticket INTEGER,
    detail TEXT NOT NULL,
    hash TEXT NOT NULL
);
INSERT INTO "ledger" VALUES(1,'2026-12-30T05:13:45.603Z','config','dev',NULL,'{"changes":{"flags.block":[null,[]],"flags.max_file_size":[null,1000000],"flags.off":[null,[]],"flags.sensitive_paths":[null,[]],"limits.commits":[null,10000],"limits.min_free_disk":[null,100000000],"limits.pack_size":[null,2000000000],"limits.refs":[null,1000],"merge.auto":[null,false],"merge.sign":[null,false],"merge.strategy":[null,"squash"],"protected":[null,["main"]],"receipts.sign":[null,false],"review.approvals":[null,1],"review.max_rounds":[null,0],"review.reviewer":[null,""],"review.self_approval":[null,true],"runner.agent":[null,"opencode"],"runner.answer_timeout":[null,900.0],"runner.budget_window":[null,86400.0],"runner.copy":[null,[]],"runner.keep_warm":[null,120.0],"runner.max_steps":[null,500],"runner.max_time":[null,7200.0],"runner.notify":[null,""],"runner.parallel":[null,4],"runner.permissions":[null,"ask"],"runner.resolve_conflicts":[null,false],"runner.resume":[null,false],"runner.retries":[null,3],"runner.setup":[null,""],"runner.setup_inputs":[null,[]],"runner.start_after":[null,"landed"],"runner.tools":[null,true],"sandbox.allow":[null,[]],"sandbox.mode":[null,"auto"],"sandbox.network":[null,"open"],"sandbox.pass_env":[null,[]],"sandbox.read":[null,[]],"sandbox.write":[null,[]],"upstream.mode":[null,"push"],"upstream.url":[null,""],"version":[null,1],"workers.jobs":[null,["check","run"]],"workers.lease":[null,60.0],"workers.temporal":[null,""]},"first":true}','de74c65475647649328b94b631e82db0767e8133c758f425896329fe78715f95');
INSERT INTO "ledger" VALUES(2,'2026-12-30T05:13:45.613Z','landing','dev',NULL,'{"branch":"main","how":"seed","old":"0000000000000000000000000000000000000000","new":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3","revision":null,"approvers":[],"rules":[]}','c8583f400a2f2fca2311b1b90209476ddf45296770c5460a2a7d6c8cb0fa5d6c');
INSERT INTO "ledger" VALUES(3,'2026-12-30T05:13:45.614Z','install','dev',NULL,'{"refs":{"main":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"},"restarted":false}','10a5c9ee6304f9ea9234ec67b2015998403bbe8f9b5b90bf8896d28655841aea');
INSERT INTO "ledger" VALUES(4,'2026-12-30T05:13:45.792Z','config','dev',NULL,'{"changes":{"agents.sh.command":[null,["sh"]],"agents.sh.effort":[null,""],"agents.sh.kind":[null,""],"agents.sh.mode":[null,"build"],"agents.sh.model":[null,""],"agents.sh.port":[null,0]},"first":false}','3575b600cc94ed5bb1ef74f026642b94fe058900b3740d9492f3779e8de411a1');
INSERT INTO "ledger" VALUES(5,'2026-12-30T05:13:45.811Z','config','dev',NULL,'{"changes":{"runner.agent":["opencode","sh"]},"first":false}','ffd1a20b567ce3e8885c4dbe6407f10f3d4c5855be1b14f89b2cda0ec419e672');
INSERT INTO "ledger" VALUES(6,'2026-12-30T05:13:45.832Z','config','dev',NULL,'{"changes":{"checks.tests.cache":[null,[]],"checks.tests.network":[null,false],"checks.tests.paths":[null,[]],"checks.tests.probe":[null,false],"checks.tests.required":[null,true],"checks.tests.run":[null,"echo Testing && test -f README.md"],"checks.tests.timeout":[null,600.0]},"first":false}','223bafd182c5281d7eba87b1d9c7fcd3a54b1f474600c841a1e86b6d46e5feed');
INSERT INTO "ledger" VALUES(7,'2026-12-30T05:13:45.847Z','config','dev',NULL,'{"changes":{"checks.style.cache":[null,[]],"checks.style.network":[null,false],"checks.style.paths":[null,[]],"checks.style.probe":[null,false],"checks.style.required":[null,true],"checks.style.run":[null,"test ! -f untidy.txt"],"checks.style.timeout":[null,600.0]},"first":false}','cc8f08e194e6824a5e019d64dcc19332e9cfc9819bc249e1c6b15655775b8f5e');
INSERT INTO "ledger" VALUES(8,'2026-12-30T05:13:45.862Z','access','dev',NULL,'{"action":"user-added","user":"member","role":"review"}','3633649a38c7156a1db09f6b596ce87c7ce00105be4ff2b00fd5ea8e0f5809de');
INSERT INTO "ledger" VALUES(9,'2026-12-30T05:13:45.863Z','access','dev',NULL,'{"action":"token-issued","user":"member","number":1}','0907731d6ce5334d26e2c397cdf40e1729587d8f4191699d988508e6b05bd6c3');
INSERT INTO "ledger" VALUES(10,'2026-12-30T05:13:47.108Z','revision','dev',1,'{"number":1,"commit":"2a36cfb80fd6cb0806998e7eab58f6fd7b9d81b6","base":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"}','d9a8bd85e24908cc3753f3c4f697b9eba8bedec8478e62a72fb8d76d72803e5b');
INSERT INTO "ledger" VALUES(11,'2026-12-30T05:13:47.563Z','check','dev',1,'{"definition":"090f530222daf38f","check":"tests","attempt":1,"tree":"121722e6631ce5a943082b0d5e556bf9056f3281","status":"passed"}','2b9305c9b4ff3340352f1c892e97021e6a5e57a6849e3f521c9bb4df61e2c11e');
INSERT INTO "ledger" VALUES(12,'2026-12-30T05:13:47.609Z','check','dev',1,'{"definition":"bade93fdf32e583e","check":"style","attempt":2,"tree":"121722e6631ce5a943082b0d5e556bf9056f3281","status":"passed"}','319474117387301c0dda1807ca30ffd152943e8bf5449789b21050f324a521e9');
INSERT INTO "ledger" VALUES(13,'2026-12-30T05:13:47.758Z','review','member',1,'{"action":"request-changes","revision":1,"commit":"2a36cfb80fd6cb0806998e7eab58f6fd7b9d81b6","subject":"member","accepted":[],"message":"Greet the world."}','f2004b8283eb92071205b8cd3583a4e59f54365a54dd98e9f534be66cf64a454');
INSERT INTO "ledger" VALUES(14,'2026-12-30T05:13:48.916Z','revision','dev',1,'{"number":2,"commit":"9919506bb4897cdb9674a6f1e23422736e53d39e","base":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"}','28e201a8b645e44f3693cabcaa310427acef744c3a27803edd8dc7f3e83aac66');
INSERT INTO "ledger" VALUES(15,'2026-12-30T05:13:49.379Z','check','dev',1,'{"definition":"090f530222daf38f","check":"tests","attempt":3,"tree":"bfc27e2125a278823b1ee31ff2403032798ac738","status":"passed"}','f8a5f904a3abf681043876590ba56fe6c4d873f6fe5e80e2cf1e156f105d2fc1');
INSERT INTO "ledger" VALUES(16,'2026-12-30T05:13:49.424Z','check','dev',1,'{"definition":"bade93fdf32e583e","check":"style","attempt":4,"tree":"bfc27e2125a278823b1ee31ff2403032798ac738","status":"passed"}','cefcca1e5dba972660759ca64866c50693781bbae32e111988256000a27f8b1e');
INSERT INTO "ledger" VALUES(17,'2026-12-30T05:13:49.504Z','review','member',1,'{"action":"approve","revision":2,"commit":"9919506bb4897cdb9674a6f1e23422736e53d39e","subject":"member","accepted":[],"message":""}','10189eeea5ae4f72ffc6c85e6874c195e34f5102f2fb4a8ede304a788f22a4e9');
INSERT INTO "ledger" VALUES(18,'2026-12-30T05:13:49.821Z','landing','dev',1,'{"branch":"main","how":"squash","old":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3","new":"c3b5c7d7c5741d42c97922aaa51ae99c6fd396d4","revision":2,"approvers":["member"],"rules":[]}','135741d797116031e9f4dbee3861e8a1c2468c5356d3518a07f127989bc4ff62');
INSERT INTO "ledger" VALUES(19,'2026-12-30T05:13:50.874Z','closed','dev',2,'{}','312c89d840b2dcd71e5c2134207ec1a68e69d49d6daf2a4ade9a5f9f14dd195f');
INSERT INTO "ledger" VALUES(20,'2026-12-30T05:13:51.354Z','revision','dev',3,'{"number":1,"commit":"e4756c03ae1453bf3122d494f18ea2443f34fafd","base":"c3b5c7d7c5741d42c97922aaa51ae99c6fd396d4"}','36a12bc0cc0594fac6ca5d49ec13287040cf3bbe39288d74bdf7bdf43ed94e33');
INSERT INTO "ledger" VALUES(21,'2026-12-30T05:13:51.456Z','check','dev',3,'{"definition":"090f530222daf38f","check":"tests","attempt":5,"tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","status":"passed"}','01bdf143c7bf67b4f415a17ec78cbde7270e2364a4227519ad63a9fe6f2ac022');
INSERT INTO "ledger" VALUES(22,'2026-12-30T05:13:51.497Z','check','dev',3,'{"definition":"bade93fdf32e583e","check":"style","attempt":6,"tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","status":"failed"}','35b0cce30b4661f5c132ec9b3a4d9c13454d847a0e3d996541192a91a27fdbb9');
INSERT INTO "ledger" VALUES(23,'2026-12-30T05:13:51.567Z','refusal','dev',3,'{"code":"not-approved","reason":"Revision 1 of T-3 needs 1 approval and has 0.","ref":"refs/heads/main","old":"c3b5c7d7c5741d42c97922aaa51ae99c6fd396d4","new":"e4756c03ae1453bf3122d494f18ea2443f34fafd"}','3c7daf5b9f6a2414ccb031598b75f272d6598baf92e219fa8a6d19488ac99ae2');
INSERT INTO "ledger" VALUES(24,'2026-12-30T05:13:51.568Z','refusal','dev',3,'{"code":"check-failed","reason":"Check style failed on T-3 as it would land on main.","ref":"refs/heads/main","old":"c3b5c7d7c5741d42c97922aaa51ae99c6fd396d4","new":"e4756c03ae1453bf3122d494f18ea2443f34fafd"}','da34bacdd9fb7c2dbed68b64e59d2e6d3d556cf4e6d1263a8267e4c6b147e6e3');
INSERT INTO "ledger" VALUES(25,'2026-12-30T05:13:51.593Z','waiver','member',3,'{"check":"style","tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","revision":1,"reason":"The notes are untidy on purpose."}','69efe32d21b1d51cf4341264165036cf77cfb2badac29a37193322a88df4853e');
INSERT INTO "ledger" VALUES(26,'2026-12-30T05:13:51.615Z','review','member',3,'{"action":"approve","revision":1,"commit":"e4756c03ae1453bf3122d494f18ea2443f34fafd","subject":"member","accepted":[],"message":""}','e1104eda73a7919fc14077bf52055f74d0e1ec9c5e5a8611c96322ffaa3fb834');
CREATE TABLE lfs_files (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    path TEXT NOT NULL,
    oid TEXT,                   -- with size, the content that a landing needs; NULL if it needs none
    size INTEGER
);
CREATE TABLE lfs_scans (revision INTEGER PRIMARY KEY REFERENCES revisions (id));
INSERT INTO "lfs_scans" VALUES(1);
INSERT INTO "lfs_scans" VALUES(2);
INSERT INTO "lfs_scans" VALUES(3);
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('checkout','/srv/example/checkout');
INSERT INTO "meta" VALUES('fingerprint_key','2b74277d3bf757100b8f6d7121ca3d2b57caa1952b84ddafb88212f199e53ba7');
INSERT INTO "meta" VALUES('gate_path','/srv/example/auth.git');
INSERT INTO "meta" VALUES('installed_at','2026-12-30T05:13:45.750Z');
INSERT INTO "meta" VALUES('queue_changes','46');
INSERT INTO "meta" VALUES('seeded_at','2026-12-30T05:13:45.616Z');
CREATE TABLE next_footings (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    parents TEXT NOT NULL,      -- the commits of their revisions
    tip TEXT NOT NULL,
    sha TEXT,
    trouble TEXT                -- JSON: why there is no such commit
);
CREATE TABLE probe_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,   -- names its log
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    status TEXT                             -- as for an attempt; NULL if it has not ended
);
CREATE TABLE probes (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    name TEXT NOT NULL,                     -- the check's
    kind TEXT NOT NULL CHECK (kind IN ('old-tests', 'new-tests')),
    definition TEXT NOT NULL,
    outcome TEXT NOT NULL CHECK (outcome IN ('good', 'weak', 'bad', 'unclear', 'not-applicable', 'could-not-run')),
    message TEXT NOT NULL,
    run INTEGER REFERENCES probe_runs (id), -- whose log shows it
    path TEXT,                              -- where its signal is drawn
    line INTEGER,
    PRIMARY KEY (revision, name, kind)
) WITHOUT ROWID;
CREATE TABLE proposal_rules (
    proposal INTEGER NOT NULL REFERENCES proposals (id),
    rule TEXT NOT NULL,
    PRIMARY KEY (proposal, rule)
) WITHOUT ROWID;
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY,
    ticket INTEGER REFERENCES tickets (id),     -- NULL for a protected branch as a whole
    revision INTEGER REFERENCES revisions (id),
    head TEXT NOT NULL,         -- the branch upstream
    sha TEXT NOT NULL,
    onto TEXT NOT NULL,
    approvers TEXT NOT NULL,    -- one name a line
    at TEXT NOT NULL
);
CREATE TABLE relayed_runs (run INTEGER PRIMARY KEY REFERENCES runs (id));
CREATE TABLE removed_line_reviews (
    review INTEGER PRIMARY KEY REFERENCES reviews (id),
    since INTEGER               -- the number of the revision that the diff began at; NULL for the whole change
);
CREATE TABLE replays (
    sha TEXT NOT NULL,
    base TEXT NOT NULL,
    onto TEXT NOT NULL,
    tree TEXT NOT NULL,
    conflicts BLOB,             -- paths separated by NUL; NULL when clean
    PRIMARY KEY (sha, base)
) WITHOUT ROWID;
CREATE TABLE reports (
    run INTEGER PRIMARY KEY REFERENCES runs (id),
    status TEXT NOT NULL,
    text TEXT                   -- NULL once the conversation is deleted
);
INSERT INTO "reports" VALUES(1,'unstated','Wrote the greeting.');
INSERT INTO "reports" VALUES(2,'unstated','Now it greets the world.');
CREATE TABLE reverts (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    undoes INTEGER NOT NULL REFERENCES tickets (id)
);
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    revision INTEGER NOT NULL REFERENCES revisions (id),
    kind TEXT NOT NULL CHECK (kind IN ('approve', 'request-changes', 'comment', 'revoke', 'dismiss')),
    actor TEXT NOT NULL,
    subject TEXT NOT NULL,      -- whose standing it changes: the actor, except for a dismissal
    message TEXT NOT NULL,
    path TEXT,
    line INTEGER,
    accepted TEXT NOT NULL,     -- flag codes, separated by spaces
    created_at TEXT NOT NULL
);
INSERT INTO "reviews" VALUES(1,1,1,'request-changes','member','member','Greet the world.','greeting.txt',1,'','2026-12-30T05:13:47.752Z');
INSERT INTO "reviews" VALUES(2,1,2,'approve','member','member','',NULL,NULL,'','2026-12-30T05:13:49.503Z');
INSERT INTO "reviews" VALUES(3,3,3,'approve','member','member','',NULL,NULL,'','2026-12-30T05:13:51.614Z');
CREATE TABLE revision_commits (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    sha TEXT NOT NULL,
    PRIMARY KEY (revision, sha)
) WITHOUT ROWID;
INSERT INTO "revision_commits" VALUES(1,'2a36cfb80fd6cb0806998e7eab58f6fd7b9d81b6');
INSERT INTO "revision_commits" VALUES(2,'2a36cfb80fd6cb0806998e7eab58f6fd7b9d81b6');
INSERT INTO "revision_commits" VALUES(2,'9919506bb4897cdb9674a6f1e23422736e53d39e');
INSERT INTO "revision_commits" VALUES(3,'e4756c03ae1453bf3122d494f18ea2443f34fafd');
CREATE TABLE revision_pairs (
    older INTEGER NOT NULL REFERENCES revisions (id),
    newer INTEGER NOT NULL REFERENCES revisions (id),
    conflicts BLOB,             -- paths separated by NUL; NULL when clean
    PRIMARY KEY (older, newer)
) WITHOUT ROWID;
CREATE TABLE revision_paths (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    path BLOB NOT NULL,
    PRIMARY KEY (revision, path)
) WITHOUT ROWID;
INSERT INTO "revision_paths" VALUES(1,X'6772656574696E672E747874');
INSERT INTO "revision_paths" VALUES(2,X'6772656574696E672E747874');
INSERT INTO "revision_paths" VALUES(3,X'756E746964792E747874');
CREATE TABLE revision_sizes (
    revision INTEGER PRIMARY KEY REFERENCES revisions (id),
    files INTEGER NOT NULL,
    added INTEGER NOT NULL,
    removed INTEGER NOT NULL
);
INSERT INTO "revision_sizes" VALUES(1,1,1,0);
INSERT INTO "revision_sizes" VALUES(2,1,1,0);
INSERT INTO "revision_sizes" VALUES(3,1,1,0);
CREATE TABLE revision_starts (revision INTEGER PRIMARY KEY REFERENCES revisions (id), last_attempt INTEGER NOT NULL);
INSERT INTO "revision_starts" VALUES(1,0);
INSERT INTO "revision_starts" VALUES(2,2);
INSERT INTO "revision_starts" VALUES(3,4);
CREATE TABLE revisions (
    id INTEGER PRIMARY KEY,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    number INTEGER NOT NULL,
    sha TEXT NOT NULL,
    tree TEXT NOT NULL,
    base TEXT NOT NULL,
    author TEXT NOT NULL,       -- who submitted it: a person or agent:NAME
    run INTEGER,                -- the run that made it
    message TEXT NOT NULL,
    created_at TEXT NOT NULL,
    UNIQUE (ticket, number)
);
INSERT INTO "revisions" VALUES(1,1,1,'2a36cfb80fd6cb0806998e7eab58f6fd7b9d81b6','121722e6631ce5a943082b0d5e556bf9056f3281','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','agent:sh',1,'','2026-12-30T05:13:47.026Z');
INSERT INTO "revisions" VALUES(2,1,2,'9919506bb4897cdb9674a6f1e23422736e53d39e','bfc27e2125a278823b1ee31ff2403032798ac738','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','agent:sh',2,'','2026-12-30T05:13:48.838Z');
INSERT INTO "revisions" VALUES(3,3,1,'e4756c03ae1453bf3122d494f18ea2443f34fafd','17b54958252f9af610d2f6fd5de65f462a0d9b25','c3b5c7d7c5741d42c97922aaa51ae99c6fd396d4','dev',NULL,'','2026-12-30T05:13:51.352Z');
CREATE TABLE run_ends (
    run INTEGER PRIMARY KEY REFERENCES runs (id),
    last_run INTEGER NOT NULL,
    last_revision INTEGER NOT NULL,
    last_review INTEGER NOT NULL
);
INSERT INTO "run_ends" VALUES(1,1,1,0);
INSERT INTO "run_ends" VALUES(2,2,2,1);
INSERT INTO "run_ends" VALUES(3,3,2,2);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    role TEXT NOT NULL DEFAULT 'work' CHECK (role IN ('work', 'review')),
    actor TEXT NOT NULL,        -- who asked for it
    agent TEXT NOT NULL,
    model TEXT,                 -- the one that really answered
    process TEXT NOT NULL,      -- active means no outcome yet and this process is alive
    outcome TEXT CHECK (outcome IN ('succeeded', 'failed', 'stopped', 'limit', 'interrupted')),
    session INTEGER REFERENCES sessions (id),
    root INTEGER,               -- the run that a person started, and that led to this one
    worker TEXT NOT NULL DEFAULT '',    -- how the process knows its runs
    owner TEXT,                 -- the foreground command that the run must not outlive
    rested INTEGER NOT NULL DEFAULT 0,  -- the checks and rounds that follow the run are over too
    effort TEXT,
    asked_model TEXT NOT NULL DEFAULT '',
    asked_effort TEXT NOT NULL DEFAULT '',
    workdir TEXT,               -- a reviewer's checkout
    from_revision INTEGER,
    confined INTEGER,
    steps INTEGER NOT NULL DEFAULT 0,
    cost_usd REAL NOT NULL DEFAULT 0,
    tokens_input INTEGER NOT NULL DEFAULT 0,
    tokens_output INTEGER NOT NULL DEFAULT 0,
    tokens_reasoning INTEGER NOT NULL DEFAULT 0,
    tokens_cache_read INTEGER NOT NULL DEFAULT 0,
    tokens_cache_write INTEGER NOT NULL DEFAULT 0,
    snapshot TEXT,
    revision INTEGER,           -- the number of the revision that it made
    created_at TEXT NOT NULL DEFAULT '',
    started_at TEXT,
    ended_at TEXT,
    active_at TEXT NOT NULL DEFAULT '',
    waiting TEXT,               -- JSON: {"kind", "message"}
    asks TEXT,                  -- JSON: the open permission requests and questions
    error TEXT,                 -- JSON: {"code", "message", "next"}
    prompt TEXT NOT NULL DEFAULT ''
);
INSERT INTO "runs" VALUES(1,1,'work','dev','sh',NULL,'24202-319391-0','succeeded',1,1,'','24061-319262-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'2a36cfb80fd6cb0806998e7eab58f6fd7b9d81b6',1,'2026-12-30T05:13:45.895Z','2026-12-30T05:13:46.340Z','2026-12-30T05:13:47.115Z','2026-12-30T05:13:47.615Z',NULL,NULL,NULL,'echo Hello > greeting.txt; echo Wrote the greeting.');
INSERT INTO "runs" VALUES(2,1,'work','dev','sh',NULL,'24598-319577-0','succeeded',1,2,'','24061-319262-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'9919506bb4897cdb9674a6f1e23422736e53d39e',2,'2026-12-30T05:13:47.789Z','2026-12-30T05:13:48.226Z','2026-12-30T05:13:48.924Z','2026-12-30T05:13:49.430Z',NULL,NULL,NULL,'echo ''Hello, 世界'' > greeting.txt; echo Now it greets the world.');
INSERT INTO "runs" VALUES(3,2,'work','dev','sh',NULL,'25122-319796-0','failed',2,3,'','24061-319262-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'57b50a1cdee035a0be237db32af9d26066644252',NULL,'2026-12-30T05:13:49.986Z','2026-12-30T05:13:50.338Z','2026-12-30T05:13:50.758Z','2026-12-30T05:13:50.839Z',NULL,NULL,'{"code": "agent-failed", "message": "The agent sh exited with status 3 and gave no reason.", "next": "Check agents.sh.command, then run the agent again. If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."}','echo half > half.txt; exit 3');
CREATE TABLE seen (
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    actor TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (ticket, actor)
) WITHOUT ROWID;
CREATE TABLE sent_attachments (
    attachment INTEGER NOT NULL REFERENCES attachments (id) ON DELETE CASCADE,
    run INTEGER NOT NULL REFERENCES runs (id),
    PRIMARY KEY (attachment, run)
) WITHOUT ROWID;
CREATE TABLE sent_comments (
    review INTEGER NOT NULL REFERENCES reviews (id),
    run INTEGER NOT NULL REFERENCES runs (id),
    PRIMARY KEY (review, run)
) WITHOUT ROWID;
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    role TEXT NOT NULL,
    agent TEXT NOT NULL,
    pinned INTEGER NOT NULL,    -- the agent was asked for by name, so later prompts stay with it
    conversation TEXT NOT NULL DEFAULT '',  -- the agent's own name for the session
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'archived', 'deleted')),
    created_at TEXT NOT NULL
);
INSERT INTO "sessions" VALUES(1,1,'work','sh',0,'','open','2026-12-30T05:13:45.894Z');
INSERT INTO "sessions" VALUES(2,2,'work','sh',0,'','open','2026-12-30T05:13:49.986Z');
CREATE TABLE shown_revisions (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    actor TEXT NOT NULL,
    PRIMARY KEY (revision, actor)
) WITHOUT ROWID;
CREATE TABLE ticket_choices (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    agent TEXT NOT NULL DEFAULT '',
    model TEXT NOT NULL DEFAULT '',
    effort TEXT NOT NULL DEFAULT '',
    priority INTEGER NOT NULL DEFAULT 0     -- higher starts sooner
);
CREATE TABLE ticket_origins (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    link TEXT NOT NULL,
    labels TEXT NOT NULL        -- JSON list
);
CREATE TABLE ticket_waits (
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    waits_for INTEGER NOT NULL REFERENCES tickets (id),
    PRIMARY KEY (ticket, waits_for)
) WITHOUT ROWID;
INSERT INTO "ticket_waits" VALUES(4,3);
CREATE TABLE tickets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    branch TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'merged', 'closed')),
    author TEXT NOT NULL,
    paths TEXT NOT NULL,        -- JSON list of globs; empty means anywhere
    started_from TEXT,          -- the branch's commit that the clone was last put on
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
INSERT INTO "tickets" VALUES(1,'Add a greeting','','main','merged','dev','[]','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','2026-12-30T05:13:45.885Z','2026-12-30T05:13:49.821Z');
INSERT INTO "tickets" VALUES(2,'Try something','','main','closed','dev','[]','c3b5c7d7c5741d42c97922aaa51ae99c6fd396d4','2026-12-30T05:13:49.976Z','2026-12-30T05:13:50.873Z');
INSERT INTO "tickets" VALUES(3,'Add notes','','main','open','dev','[]',NULL,'2026-12-30T05:13:51.231Z','2026-12-30T05:13:51.614Z');
INSERT INTO "tickets" VALUES(4,'Tidy the notes','','main','open','dev','[]','c3b5c7d7c5741d42c97922aaa51ae99c6fd396d4','2026-12-30T05:13:51.637Z','2026-12-30T05:13:51.637Z');
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL REFERENCES users (name) ON DELETE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('personal', 'link', 'browser')),
    digest TEXT NOT NULL UNIQUE,
    label TEXT NOT NULL,
    parent INTEGER REFERENCES tokens (id) ON DELETE CASCADE,
    created_at TEXT NOT NULL,
    expires_at TEXT,
    used_at TEXT
);
INSERT INTO "tokens" VALUES(1,'member','personal','fe7384a064e6bbb2a3edc7355d3d42e15aa126c00fa397aeeec5ac97f4377583','',NULL,'2026-12-30T05:13:45.863Z',NULL,NULL);
CREATE TABLE tried_tips (
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (tree, name, definition)
) WITHOUT ROWID;
CREATE TABLE upstream_joins (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    sha TEXT NOT NULL
);
CREATE TABLE "users" (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('read', 'push', 'review', 'admin', 'worker')),
    created_at TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "users" VALUES('member','review','2026-12-30T05:13:45.862Z');
CREATE TABLE viewed_files (
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    actor TEXT NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (ticket, actor, version)
) WITHOUT ROWID;
CREATE TABLE void_reviews (review INTEGER PRIMARY KEY REFERENCES reviews (id));
CREATE TABLE waivers (
    id INTEGER PRIMARY KEY,
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    actor TEXT NOT NULL,
    reason TEXT NOT NULL,
    created_at TEXT NOT NULL
, definition TEXT, void INTEGER NOT NULL DEFAULT 0);
INSERT INTO "waivers" VALUES(1,'17b54958252f9af610d2f6fd5de65f462a0d9b25','style',3,'member','The notes are untidy on purpose.','2026-12-30T05:13:51.592Z','bade93fdf32e583e',0);
CREATE TABLE warm_workers (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    worker TEXT NOT NULL,
    process TEXT NOT NULL
);
CREATE TABLE workers (
    name TEXT PRIMARY KEY REFERENCES users (name) ON DELETE CASCADE,
    folder TEXT NOT NULL,                   -- a random name for its folder, which holds its conversations
    process TEXT NOT NULL,                  -- and one for this start of it
    slots INTEGER NOT NULL,                 -- 0 once it has said that it stops
    seen REAL NOT NULL,
    expires REAL NOT NULL
) WITHOUT ROWID;
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX check_attempts_by_ticket ON check_attempts (ticket);
CREATE INDEX check_attempts_running ON check_attempts (id) WHERE status = 'running';
CREATE INDEX check_attempts_by_tree ON check_attempts (tree, name);
CREATE INDEX waivers_by_tree ON waivers (tree, name);
CREATE INDEX ledger_by_kind ON ledger (kind);
CREATE TRIGGER ledger_no_update BEFORE UPDATE ON ledger BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER ledger_no_delete BEFORE DELETE ON ledger BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE INDEX landings_claimed ON landings (id) WHERE state = 'claimed';
CREATE UNIQUE INDEX landings_once ON landings (ticket) WHERE state = 'landed';
CREATE INDEX landings_by_commit ON landings (new);
CREATE INDEX sessions_by_ticket ON sessions (ticket);
CREATE INDEX runs_by_ticket ON runs (ticket);
CREATE INDEX runs_by_session ON runs (session);
CREATE INDEX runs_by_root ON runs (root);
CREATE INDEX runs_not_rested ON runs (id) WHERE rested = 0;
CREATE INDEX events_by_session ON events (session);
CREATE INDEX events_by_run ON events (run);
CREATE INDEX controls_by_run ON controls (run);
CREATE INDEX tickets_by_state ON tickets (state, updated_at);
CREATE INDEX revisions_by_sha ON revisions (sha);
CREATE INDEX revisions_by_tree ON revisions (tree);
CREATE INDEX flags_by_revision ON flags (revision);
CREATE INDEX reviews_by_ticket ON reviews (ticket);
CREATE INDEX proposals_by_ticket ON proposals (ticket);
CREATE INDEX agent_reviews_by_revision ON agent_reviews (revision);
CREATE INDEX follow_ups_by_state ON follow_ups (state);
CREATE INDEX follow_ups_by_ticket ON follow_ups (ticket);
CREATE INDEX jobs_by_ticket ON jobs (ticket);
CREATE INDEX jobs_by_run ON jobs (run);
CREATE INDEX jobs_by_cause ON jobs (cause);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE VIEW queue_change AS SELECT 1;
CREATE TRIGGER count_queue_change INSTEAD OF INSERT ON queue_change
BEGIN UPDATE meta SET value = value + 1 WHERE key = 'queue_changes'; END;
CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER job_moved AFTER UPDATE OF state, due ON jobs BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER hold_set AFTER INSERT ON holds BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER hold_lifted AFTER DELETE ON holds BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER ticket_changed AFTER UPDATE ON tickets BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER run_asked AFTER UPDATE OF asks ON runs WHEN (old.asks IS NULL) != (new.asks IS NULL)
BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER forecast_lapsed AFTER UPDATE OF state ON jobs BEGIN DELETE FROM forecasts WHERE job = new.id; END;
CREATE TRIGGER line_left AFTER INSERT ON forecasts WHEN new.state = 'left'
BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER wish_made AFTER INSERT ON landing_wishes BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER wish_lapsed AFTER UPDATE OF state ON tickets WHEN new.state != 'open'
BEGIN DELETE FROM landing_wishes WHERE ticket = new.id; END;
CREATE INDEX lfs_files_by_revision ON lfs_files (revision);
CREATE TRIGGER run_ended AFTER UPDATE OF outcome ON runs WHEN old.outcome IS NULL AND new.outcome NOT NULL BEGIN
    INSERT OR IGNORE INTO run_ends VALUES (
        new.id,
        (SELECT max(id) FROM runs),
        (SELECT coalesce(max(id), 0) FROM revisions),
        (SELECT coalesce(max(id), 0) FROM reviews)
    );
END;
CREATE TRIGGER revision_made AFTER INSERT ON revisions BEGIN
    INSERT INTO revision_starts VALUES (new.id, (SELECT coalesce(max(id), 0) FROM check_attempts));
END;
CREATE INDEX footings_by_sha ON footings (sha);
CREATE INDEX ticket_waits_by_parent ON ticket_waits (waits_for);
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
CREATE TRIGGER check_ended AFTER UPDATE OF status ON check_attempts BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE TRIGGER check_waived AFTER INSERT ON waivers BEGIN INSERT INTO queue_change VALUES (1); END;
CREATE INDEX probe_runs_by_tree ON probe_runs (tree, name);
CREATE INDEX attribute_changes ON revision_paths (revision) WHERE CAST(path AS TEXT) LIKE '%.gitattributes';
CREATE INDEX landings_imported ON landings (branch) WHERE kind = 'import' AND state = 'landed';
CREATE INDEX footprints_by_tree ON footprints (new_tree);
CREATE TRIGGER attachments_erased AFTER UPDATE OF state ON sessions WHEN new.state = 'deleted' BEGIN
    DELETE FROM attachments WHERE run IN (SELECT id FROM runs WHERE session = new.id);
END;
CREATE INDEX assignments_open ON assignments (worker) WHERE state != 'ended';
CREATE INDEX assignments_by_attempt ON assignments (attempt);
CREATE INDEX assignments_by_run ON assignments (run);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',7);
INSERT INTO "sqlite_sequence" VALUES('ledger',26);
INSERT INTO "sqlite_sequence" VALUES('tokens',1);
INSERT INTO "sqlite_sequence" VALUES('tickets',4);
INSERT INTO "sqlite_sequence" VALUES('sessions',2);
INSERT INTO "sqlite_sequence" VALUES('runs',3);
INSERT INTO "sqlite_sequence" VALUES('events',30);
INSERT INTO "sqlite_sequence" VALUES('check_attempts',6);
COMMIT;
PRAGMA user_version = 2;
PRAGMA journal_mode = WAL;

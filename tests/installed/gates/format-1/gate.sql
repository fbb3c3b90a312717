BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'gatekeeper','format_1','2026-12-25 10:41:48.995559+00:00');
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
INSERT INTO "check_attempts" VALUES(1,'121722e6631ce5a943082b0d5e556bf9056f3281','tests','090f530222daf38f','passed',1,'6701eb45ddba0527bdf13c0b165d6c1c0384fe81','dev','31421-473413-0',1,0,'','','2026-12-25T10:41:51.829Z',0.17);
INSERT INTO "check_attempts" VALUES(2,'121722e6631ce5a943082b0d5e556bf9056f3281','style','bade93fdf32e583e','passed',1,'6701eb45ddba0527bdf13c0b165d6c1c0384fe81','dev','31421-473413-0',1,0,'','','2026-12-25T10:41:52.002Z',0.09);
INSERT INTO "check_attempts" VALUES(3,'bfc27e2125a278823b1ee31ff2403032798ac738','tests','090f530222daf38f','passed',1,'ea5d89bb2ceab00d709f491e48870113c1c574ba','dev','32028-473693-0',1,0,'','','2026-12-25T10:41:54.635Z',0.14);
INSERT INTO "check_attempts" VALUES(4,'bfc27e2125a278823b1ee31ff2403032798ac738','style','bade93fdf32e583e','passed',1,'ea5d89bb2ceab00d709f491e48870113c1c574ba','dev','32028-473693-0',1,0,'','','2026-12-25T10:41:54.779Z',0.13);
INSERT INTO "check_attempts" VALUES(5,'17b54958252f9af610d2f6fd5de65f462a0d9b25','tests','090f530222daf38f','passed',3,'10b3e2e307f020e7faa65277f1068657aa3f7bb7','dev','31092-473253-0',1,0,'','','2026-12-25T10:41:58.294Z',0.1);
INSERT INTO "check_attempts" VALUES(6,'17b54958252f9af610d2f6fd5de65f462a0d9b25','style','bade93fdf32e583e','failed',3,'10b3e2e307f020e7faa65277f1068657aa3f7bb7','dev','31092-473253-0',1,1,'It exited with 1.','','2026-12-25T10:41:58.396Z',0.09);
CREATE TABLE commit_owners (sha TEXT PRIMARY KEY, ticket INTEGER NOT NULL REFERENCES tickets (id)) WITHOUT ROWID;
INSERT INTO "commit_owners" VALUES('1edcf3470ed573d74c5f87e130c08f9d4836f046',3);
INSERT INTO "commit_owners" VALUES('622811f32cfc5ac14ac5d39e8aac00436f9f7ee8',1);
INSERT INTO "commit_owners" VALUES('b9c3db14de9fc6ad58ed70bbeba8e8bb22d36c6e',1);
CREATE TABLE config_cache (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    digest TEXT NOT NULL,
    writer TEXT NOT NULL,
    rules BLOB NOT NULL,
    settings TEXT NOT NULL
);
INSERT INTO "config_cache" VALUES(1,'7198deea6cf2545dac62d42eac183acca4af19122cfd9dfb28b6d3ec589f9957','0.1.0 cpython-311',X'FBDA0970726F746563746564A9017A046D61696EDA09617070726F76616C73E901000000DA0D73656C665F617070726F76616C54DA0F72657175697265645F636865636B737BFA0574657374737A1030393066353330323232646166333866FA057374796C657A106261646539336664663332653538336530DA086D61785F72656673E9E8030000DA0B6D61785F636F6D6D697473E910270000DA10666F6C6C6F77735F757073747265616D4630','{"version": 1, "protected": ["main"], "review.approvals": 1, "review.self_approval": true, "review.reviewer": "", "review.max_rounds": 0, "merge.strategy": "squash", "checks.tests.run": "echo Testing && test -f README.md", "checks.tests.timeout": 600.0, "checks.tests.required": true, "checks.tests.network": false, "checks.style.run": "test ! -f untidy.txt", "checks.style.timeout": 600.0, "checks.style.required": true, "checks.style.network": false, "runner.agent": "sh", "runner.setup": "", "runner.setup_inputs": [], "runner.copy": [], "runner.parallel": 4, "runner.max_time": 7200.0, "runner.max_steps": 500, "runner.max_cost": null, "runner.notify": "", "runner.permissions": "ask", "runner.answer_timeout": 900.0, "runner.keep_warm": 120.0, "sandbox.mode": "auto", "sandbox.read": [], "sandbox.write": [], "sandbox.pass_env": [], "agents.sh.kind": "", "agents.sh.command": ["sh"], "agents.sh.model": "", "agents.sh.effort": "", "agents.sh.mode": "build", "agents.sh.port": 0, "flags.sensitive_paths": [], "flags.max_file_size": 1000000, "flags.off": [], "upstream.url": "", "upstream.mode": "push", "limits.refs": 1000, "limits.commits": 10000, "limits.pack_size": 2000000000}');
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
INSERT INTO "events" VALUES(6,1,1,'{"type":"end","status":"finished","error":null}');
INSERT INTO "events" VALUES(7,1,1,'{"type":"finished","outcome":"succeeded","error":null,"snapshot":"622811f32cfc5ac14ac5d39e8aac00436f9f7ee8","revision":1,"commit":"622811f32cfc5ac14ac5d39e8aac00436f9f7ee8"}');
INSERT INTO "events" VALUES(8,1,1,'{"type":"progress","message":"T-1: check tests is running","fleeting":true}');
INSERT INTO "events" VALUES(9,1,1,'{"type":"progress","message":"T-1: check tests passed in 0.2s","fleeting":false}');
INSERT INTO "events" VALUES(10,1,1,'{"type":"progress","message":"T-1: check style is running","fleeting":true}');
INSERT INTO "events" VALUES(11,1,1,'{"type":"progress","message":"T-1: check style passed in 0.1s","fleeting":false}');
INSERT INTO "events" VALUES(12,1,1,'{"type":"rested"}');
INSERT INTO "events" VALUES(13,1,2,'{"type":"queued","prompt":"echo ''Hello, \u4e16\u754c'' > greeting.txt; echo Now it greets the world.","role":"work","actor":"dev","agent":"sh"}');
INSERT INTO "events" VALUES(14,1,2,'{"type":"started","confined":true,"reason":"Agents, set-up and checks run inside bubblewrap."}');
INSERT INTO "events" VALUES(15,1,2,'{"type":"step","subagent":false}');
INSERT INTO "events" VALUES(16,1,2,'{"type":"text","part":"output","text":"Now it greets the world.\n","channel":"text","replace":false,"subagent":false}');
INSERT INTO "events" VALUES(17,1,2,'{"type":"end","status":"finished","error":null}');
INSERT INTO "events" VALUES(18,1,2,'{"type":"finished","outcome":"succeeded","error":null,"snapshot":"b9c3db14de9fc6ad58ed70bbeba8e8bb22d36c6e","revision":2,"commit":"b9c3db14de9fc6ad58ed70bbeba8e8bb22d36c6e"}');
INSERT INTO "events" VALUES(19,1,2,'{"type":"progress","message":"T-1: check tests is running","fleeting":true}');
INSERT INTO "events" VALUES(20,1,2,'{"type":"progress","message":"T-1: check tests passed in 0.1s","fleeting":false}');
INSERT INTO "events" VALUES(21,1,2,'{"type":"progress","message":"T-1: check style is running","fleeting":true}');
INSERT INTO "events" VALUES(22,1,2,'{"type":"progress","message":"T-1: check style passed in 0.1s","fleeting":false}');
INSERT INTO "events" VALUES(23,1,2,'{"type":"rested"}');
INSERT INTO "events" VALUES(24,2,3,'{"type":"queued","prompt":"echo half > half.txt; exit 3","role":"work","actor":"dev","agent":"sh"}');
INSERT INTO "events" VALUES(25,2,3,'{"type":"started","confined":true,"reason":"Agents, set-up and checks run inside bubblewrap."}');
INSERT INTO "events" VALUES(26,2,3,'{"type":"progress","message":"Cloning for T-2","fleeting":true}');
INSERT INTO "events" VALUES(27,2,3,'{"type":"step","subagent":false}');
INSERT INTO "events" VALUES(28,2,3,'{"type":"end","status":"failed","error":{"code":"agent-failed","message":"The agent sh exited with status 3 and gave no reason.","next":"Check agents.sh.command, then run the agent again."}}');
INSERT INTO "events" VALUES(29,2,3,'{"type":"finished","outcome":"failed","error":{"code":"agent-failed","message":"The agent sh exited with status 3 and gave no reason.","next":"Check agents.sh.command, then run the agent again."},"snapshot":"e01d0be1315d9d4c6c40180a1f92e75d1fc102e3","revision":null,"commit":null}');
INSERT INTO "events" VALUES(30,2,3,'{"type":"rested"}');
CREATE TABLE flags (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    code TEXT NOT NULL,
    path TEXT,
    line INTEGER,
    reason TEXT NOT NULL,
    fingerprint TEXT NOT NULL   -- equal for the same finding in a rebased revision
);
CREATE TABLE handovers (
    revision INTEGER PRIMARY KEY REFERENCES revisions (id),
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    next_step TEXT NOT NULL
);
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
    arguments TEXT NOT NULL,    -- JSON
    process TEXT NOT NULL,
    progress TEXT NOT NULL DEFAULT '',  -- the last thing that it said
    error TEXT,                 -- JSON: code, message, next
    started_at TEXT NOT NULL,
    finished_at TEXT
);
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
INSERT INTO "landings" VALUES(1,'main','seed','0000000000000000000000000000000000000000','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3',NULL,NULL,'','dev','31092-473253-0','landed','2026-12-25T10:41:49.169Z');
INSERT INTO "landings" VALUES(2,'main','squash','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','9a1b0d4ca36d7e15cc45ccbd91ce5f54b612799a',1,2,'ana','dev','32576-473978-0','landed','2026-12-25T10:41:55.310Z');
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    ticket INTEGER,
    detail TEXT NOT NULL,
    hash TEXT NOT NULL
);
INSERT INTO "ledger" VALUES(1,'2026-12-25T10:41:49.149Z','config','dev',NULL,'{"changes":{"flags.max_file_size":[null,1000000],"flags.off":[null,[]],"flags.sensitive_paths":[null,[]],"limits.commits":[null,10000],"limits.pack_size":[null,2000000000],"limits.refs":[null,1000],"merge.strategy":[null,"squash"],"protected":[null,["main"]],"review.approvals":[null,1],"review.max_rounds":[null,0],"review.reviewer":[null,""],"review.self_approval":[null,true],"runner.agent":[null,"opencode"],"runner.answer_timeout":[null,900.0],"runner.copy":[null,[]],"runner.keep_warm":[null,120.0],"runner.max_steps":[null,500],"runner.max_time":[null,7200.0],"runner.notify":[null,""],"runner.parallel":[null,4],"runner.permissions":[null,"ask"],"runner.setup":[null,""],"runner.setup_inputs":[null,[]],"sandbox.mode":[null,"auto"],"sandbox.pass_env":[null,[]],"sandbox.read":[null,[]],"sandbox.write":[null,[]],"upstream.mode":[null,"push"],"upstream.url":[null,""],"version":[null,1]},"first":true}','a07797fddeabb236bc2ccaf04a7dc98af1054e91b91291ea2b3542e887c1fbdd');
INSERT INTO "ledger" VALUES(2,'2026-12-25T10:41:49.170Z','landing','dev',NULL,'{"branch":"main","how":"seed","old":"0000000000000000000000000000000000000000","new":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3","revision":null,"approvers":[]}','57d11f66f46de4c778738fe87dcbb3c74743c217051e235a4ea66d69f99a0a01');
INSERT INTO "ledger" VALUES(3,'2026-12-25T10:41:49.170Z','install','dev',NULL,'{"refs":{"main":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"},"restarted":false}','6312d1ecebfdd7f766a8e0834d44e08649130a17d37d9f96d2510de77d4052b9');
INSERT INTO "ledger" VALUES(4,'2026-12-25T10:41:49.415Z','config','dev',NULL,'{"changes":{"agents.sh.command":[null,["sh"]],"agents.sh.effort":[null,""],"agents.sh.kind":[null,""],"agents.sh.mode":[null,"build"],"agents.sh.model":[null,""],"agents.sh.port":[null,0]},"first":false}','833b45a0f122c7c7674d84865e030a37216bebdbda876f1add96679e141cb572');
INSERT INTO "ledger" VALUES(5,'2026-12-25T10:41:49.429Z','config','dev',NULL,'{"changes":{"runner.agent":["opencode","sh"]},"first":false}','0b236c5d4e2dd615c0b66d15d5f7f49fc5bab804b9ef10c11c0f82a76ea2bb60');
INSERT INTO "ledger" VALUES(6,'2026-12-25T10:41:49.443Z','config','dev',NULL,'{"changes":{"checks.tests.network":[null,false],"checks.tests.required":[null,true],"checks.tests.run":[null,"echo Testing && test -f README.md"],"checks.tests.timeout":[null,600.0]},"first":false}','11e328984eb964f1d4f949fd6fbd32bf0936ed09363f2ea53a405afd198694f0');
INSERT INTO "ledger" VALUES(7,'2026-12-25T10:41:49.470Z','config','dev',NULL,'{"changes":{"checks.style.network":[null,false],"checks.style.required":[null,true],"checks.style.run":[null,"test ! -f untidy.txt"],"checks.style.timeout":[null,600.0]},"first":false}','efa598c7349d0282de5978960c2f39c9f0869a4058f1bf1d110ab9748e0e4e29');
INSERT INTO "ledger" VALUES(8,'2026-12-25T10:41:49.487Z','access','dev',NULL,'{"action":"user-added","user":"ana","role":"review"}','47ce2bfdc092ced1107041fc7841f2bd9854472a17d20f269233e52a647df24a');
INSERT INTO "ledger" VALUES(9,'2026-12-25T10:41:49.488Z','access','dev',NULL,'{"action":"token-issued","user":"ana","number":1}','c41e5a9beec90e059e7a7bddb4da7c432ecb11d1f65983d25874fd8584277224');
INSERT INTO "ledger" VALUES(10,'2026-12-25T10:41:51.763Z','revision','dev',1,'{"number":1,"commit":"622811f32cfc5ac14ac5d39e8aac00436f9f7ee8","base":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"}','f5eb6735ad0a5da7b328122e7d24c1c813380261a2b9eff2455cd23535f58fb8');
INSERT INTO "ledger" VALUES(11,'2026-12-25T10:41:51.996Z','check','dev',1,'{"definition":"090f530222daf38f","check":"tests","attempt":1,"tree":"121722e6631ce5a943082b0d5e556bf9056f3281","status":"passed"}','a134f1864d919da2c77ff50afb08fb6536cd28da4e3ae9a9800d597f5d557642');
INSERT INTO "ledger" VALUES(12,'2026-12-25T10:41:52.090Z','check','dev',1,'{"definition":"bade93fdf32e583e","check":"style","attempt":2,"tree":"121722e6631ce5a943082b0d5e556bf9056f3281","status":"passed"}','9036334c08587804bb74a6b057103b01468c88abaa53b8f4aa6e15278acad1bf');
INSERT INTO "ledger" VALUES(13,'2026-12-25T10:41:52.253Z','review','ana',1,'{"action":"request-changes","revision":1,"commit":"622811f32cfc5ac14ac5d39e8aac00436f9f7ee8","subject":"ana","accepted":[],"message":"Greet the world."}','ee9f0cc7219554b9857bc8a2a785e15175b0c5df670f2880f3613811107cff19');
INSERT INTO "ledger" VALUES(14,'2026-12-25T10:41:54.583Z','revision','dev',1,'{"number":2,"commit":"b9c3db14de9fc6ad58ed70bbeba8e8bb22d36c6e","base":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"}','fca1362c8bd8fe1b94f60243b0a4a9c40a6fb225f3c5af93b0b15bdc9a024bdf');
INSERT INTO "ledger" VALUES(15,'2026-12-25T10:41:54.776Z','check','dev',1,'{"definition":"090f530222daf38f","check":"tests","attempt":3,"tree":"bfc27e2125a278823b1ee31ff2403032798ac738","status":"passed"}','15f4baf6df3a2cd616656b24e0266025decb460bfb50f78bd5f36c8f0631b5d7');
INSERT INTO "ledger" VALUES(16,'2026-12-25T10:41:54.908Z','check','dev',1,'{"definition":"bade93fdf32e583e","check":"style","attempt":4,"tree":"bfc27e2125a278823b1ee31ff2403032798ac738","status":"passed"}','3633ed08b60070bb7b8d60d4625b83a6d996ed8b46b0354d746c07dac1d99b35');
INSERT INTO "ledger" VALUES(17,'2026-12-25T10:41:55.027Z','review','ana',1,'{"action":"approve","revision":2,"commit":"b9c3db14de9fc6ad58ed70bbeba8e8bb22d36c6e","subject":"ana","accepted":[],"message":""}','3cbdabe8bea8564f5ba104de5b3edc239efbe67930a00ff55817605aa0dc28b8');
INSERT INTO "ledger" VALUES(18,'2026-12-25T10:41:55.355Z','landing','dev',1,'{"branch":"main","how":"squash","old":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3","new":"9a1b0d4ca36d7e15cc45ccbd91ce5f54b612799a","revision":2,"approvers":["ana"]}','2f199d07d0f608bb9c9ace00c0d5c98d35c919b26645c340c3d859a7f490cc81');
INSERT INTO "ledger" VALUES(19,'2026-12-25T10:41:57.078Z','closed','dev',2,'{}','49b6a2c9cfdc07e472ce38dc0081bc74dbf1ace64d543b454fcb58a66f51e029');
INSERT INTO "ledger" VALUES(20,'2026-12-25T10:41:58.254Z','revision','dev',3,'{"number":1,"commit":"1edcf3470ed573d74c5f87e130c08f9d4836f046","base":"9a1b0d4ca36d7e15cc45ccbd91ce5f54b612799a"}','9e0de88be3953ca79016f1bbd5cfd2388a5ce31254c10a2c5de6f0e1c1e21b27');
INSERT INTO "ledger" VALUES(21,'2026-12-25T10:41:58.392Z','check','dev',3,'{"definition":"090f530222daf38f","check":"tests","attempt":5,"tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","status":"passed"}','9f10f3cee9e23240faa4a5b2053cabe23c28b1cd0baf6ed655b9f5ece3849e32');
INSERT INTO "ledger" VALUES(22,'2026-12-25T10:41:58.487Z','check','dev',3,'{"definition":"bade93fdf32e583e","check":"style","attempt":6,"tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","status":"failed"}','5cdf992fe44dbb6241dab3a24249dd92142e0d4792a375ab61d8bca21dceba20');
INSERT INTO "ledger" VALUES(23,'2026-12-25T10:41:58.672Z','refusal','dev',3,'{"code":"not-approved","reason":"Revision 1 of T-3 needs 1 approval and has 0.","ref":"refs/heads/main","old":"9a1b0d4ca36d7e15cc45ccbd91ce5f54b612799a","new":"1edcf3470ed573d74c5f87e130c08f9d4836f046"}','93fca3b5d4205dcbe304790fb1bdfede8e0807baeeffdb78585c76b21ae125d5');
INSERT INTO "ledger" VALUES(24,'2026-12-25T10:41:58.672Z','refusal','dev',3,'{"code":"check-failed","reason":"Check style failed on T-3 as it would land on main.","ref":"refs/heads/main","old":"9a1b0d4ca36d7e15cc45ccbd91ce5f54b612799a","new":"1edcf3470ed573d74c5f87e130c08f9d4836f046"}','426130617a927890a81555054e661f48d3213f61ded85b074d4f77b2c71ae99c');
INSERT INTO "ledger" VALUES(25,'2026-12-25T10:41:58.743Z','waiver','ana',3,'{"check":"style","tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","revision":1,"reason":"The notes are untidy on purpose."}','bc65f73de458f2bc37127c58fb478af4a5e05e82a766ab649147a3b067700c36');
INSERT INTO "ledger" VALUES(26,'2026-12-25T10:41:58.789Z','review','ana',3,'{"action":"approve","revision":1,"commit":"1edcf3470ed573d74c5f87e130c08f9d4836f046","subject":"ana","accepted":[],"message":""}','10759bb88a625c601117da28cdfe8f1fbbd16272e501ca45c3c267c1587e537d');
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('checkout','/srv/example/checkout');
INSERT INTO "meta" VALUES('fingerprint_key','64be9a834367c52b8988a6f7908546bcfdeb5ef38121ce87c0c285bb9fd9d66f');
INSERT INTO "meta" VALUES('gate_path','/srv/example/auth.git');
INSERT INTO "meta" VALUES('installed_at','2026-12-25T10:41:49.365Z');
INSERT INTO "meta" VALUES('seeded_at','2026-12-25T10:41:49.172Z');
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
CREATE TABLE replays (
    sha TEXT NOT NULL,
    base TEXT NOT NULL,
    onto TEXT NOT NULL,
    tree TEXT NOT NULL,
    conflicts BLOB,             -- paths separated by NUL; NULL when clean
    PRIMARY KEY (sha, base)
) WITHOUT ROWID;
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
INSERT INTO "reviews" VALUES(1,1,1,'request-changes','ana','ana','Greet the world.','greeting.txt',1,'','2026-12-25T10:41:52.252Z');
INSERT INTO "reviews" VALUES(2,1,2,'approve','ana','ana','',NULL,NULL,'','2026-12-25T10:41:55.026Z');
INSERT INTO "reviews" VALUES(3,3,3,'approve','ana','ana','',NULL,NULL,'','2026-12-25T10:41:58.784Z');
CREATE TABLE revision_commits (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    sha TEXT NOT NULL,
    PRIMARY KEY (revision, sha)
) WITHOUT ROWID;
INSERT INTO "revision_commits" VALUES(1,'622811f32cfc5ac14ac5d39e8aac00436f9f7ee8');
INSERT INTO "revision_commits" VALUES(2,'622811f32cfc5ac14ac5d39e8aac00436f9f7ee8');
INSERT INTO "revision_commits" VALUES(2,'b9c3db14de9fc6ad58ed70bbeba8e8bb22d36c6e');
INSERT INTO "revision_commits" VALUES(3,'1edcf3470ed573d74c5f87e130c08f9d4836f046');
CREATE TABLE revision_paths (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    path BLOB NOT NULL,
    PRIMARY KEY (revision, path)
) WITHOUT ROWID;
INSERT INTO "revision_paths" VALUES(1,X'6772656574696E672E747874');
INSERT INTO "revision_paths" VALUES(2,X'6772656574696E672E747874');
INSERT INTO "revision_paths" VALUES(3,X'756E746964792E747874');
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
INSERT INTO "revisions" VALUES(1,1,1,'622811f32cfc5ac14ac5d39e8aac00436f9f7ee8','121722e6631ce5a943082b0d5e556bf9056f3281','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','agent:sh',1,'','2026-12-25T10:41:51.761Z');
INSERT INTO "revisions" VALUES(2,1,2,'b9c3db14de9fc6ad58ed70bbeba8e8bb22d36c6e','bfc27e2125a278823b1ee31ff2403032798ac738','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','agent:sh',2,'','2026-12-25T10:41:54.581Z');
INSERT INTO "revisions" VALUES(3,3,1,'1edcf3470ed573d74c5f87e130c08f9d4836f046','17b54958252f9af610d2f6fd5de65f462a0d9b25','9a1b0d4ca36d7e15cc45ccbd91ce5f54b612799a','dev',NULL,'','2026-12-25T10:41:58.252Z');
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
INSERT INTO "runs" VALUES(1,1,'work','dev','sh',NULL,'31421-473413-0','succeeded',1,1,'41d82a433bcd3e41','31092-473253-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'622811f32cfc5ac14ac5d39e8aac00436f9f7ee8',1,'2026-12-25T10:41:49.531Z','2026-12-25T10:41:50.338Z','2026-12-25T10:41:51.771Z','2026-12-25T10:41:52.099Z',NULL,NULL,NULL,'echo Hello > greeting.txt; echo Wrote the greeting.');
INSERT INTO "runs" VALUES(2,1,'work','dev','sh',NULL,'32028-473693-0','succeeded',1,2,'c27f536dc98fa9d5','31092-473253-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'b9c3db14de9fc6ad58ed70bbeba8e8bb22d36c6e',2,'2026-12-25T10:41:52.316Z','2026-12-25T10:41:52.992Z','2026-12-25T10:41:54.587Z','2026-12-25T10:41:54.916Z',NULL,NULL,NULL,'echo ''Hello, 世界'' > greeting.txt; echo Now it greets the world.');
INSERT INTO "runs" VALUES(3,2,'work','dev','sh',NULL,'32613-474000-0','failed',2,3,'854ff97b8cde6cc8','31092-473253-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'e01d0be1315d9d4c6c40180a1f92e75d1fc102e3',NULL,'2026-12-25T10:41:55.406Z','2026-12-25T10:41:55.984Z','2026-12-25T10:41:57.010Z','2026-12-25T10:41:57.015Z',NULL,NULL,'{"code": "agent-failed", "message": "The agent sh exited with status 3 and gave no reason.", "next": "Check agents.sh.command, then run the agent again."}','echo half > half.txt; exit 3');
CREATE TABLE seen (
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    actor TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (ticket, actor)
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
INSERT INTO "sessions" VALUES(1,1,'work','sh',0,'','open','2026-12-25T10:41:49.520Z');
INSERT INTO "sessions" VALUES(2,2,'work','sh',0,'','open','2026-12-25T10:41:55.394Z');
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
INSERT INTO "tickets" VALUES(1,'Add a greeting','','main','merged','dev','[]','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','2026-12-25T10:41:49.514Z','2026-12-25T10:41:55.354Z');
INSERT INTO "tickets" VALUES(2,'Try something','','main','closed','dev','[]','9a1b0d4ca36d7e15cc45ccbd91ce5f54b612799a','2026-12-25T10:41:55.380Z','2026-12-25T10:41:57.077Z');
INSERT INTO "tickets" VALUES(3,'Add notes','','main','open','dev','[]',NULL,'2026-12-25T10:41:58.047Z','2026-12-25T10:41:58.789Z');
INSERT INTO "tickets" VALUES(4,'Tidy the notes','','main','open','dev','[]','9a1b0d4ca36d7e15cc45ccbd91ce5f54b612799a','2026-12-25T10:41:58.832Z','2026-12-25T10:41:58.832Z');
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
INSERT INTO "tokens" VALUES(1,'ana','personal','dc24156d8f1b53eb09d408ff33b65d63934461eb47bdf367d2c655adf5387cf8','',NULL,'2026-12-25T10:41:49.487Z',NULL,NULL);
CREATE TABLE upstream_joins (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    sha TEXT NOT NULL
);
CREATE TABLE users (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('read', 'push', 'review', 'admin')),
    created_at TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "users" VALUES('ana','review','2026-12-25T10:41:49.487Z');
CREATE TABLE waivers (
    id INTEGER PRIMARY KEY,
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    actor TEXT NOT NULL,
    reason TEXT NOT NULL,
    created_at TEXT NOT NULL
);
INSERT INTO "waivers" VALUES(1,'17b54958252f9af610d2f6fd5de65f462a0d9b25','style',3,'ana','The notes are untidy on purpose.','2026-12-25T10:41:58.743Z');
CREATE TABLE warm_workers (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    worker TEXT NOT NULL,
    process TEXT NOT NULL
);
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
CREATE INDEX jobs_by_ticket ON jobs (ticket);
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
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('ledger',26);
INSERT INTO "sqlite_sequence" VALUES('tokens',1);
INSERT INTO "sqlite_sequence" VALUES('tickets',4);
INSERT INTO "sqlite_sequence" VALUES('sessions',2);
INSERT INTO "sqlite_sequence" VALUES('runs',3);
INSERT INTO "sqlite_sequence" VALUES('events',30);
INSERT INTO "sqlite_sequence" VALUES('check_attempts',6);
COMMIT;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;

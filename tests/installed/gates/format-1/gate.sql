BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'gatekeeper','format_1','2026-12-25 14:50:12.723040+00:00');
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
INSERT INTO "check_attempts" VALUES(1,'121722e6631ce5a943082b0d5e556bf9056f3281','tests','090f530222daf38f','passed',1,'57bbde89b04ec3ece3f89467326f3e957483c6e0','dev','9702-179298-0',1,0,'','','2026-12-25T14:50:16.547Z',0.14);
INSERT INTO "check_attempts" VALUES(2,'121722e6631ce5a943082b0d5e556bf9056f3281','style','bade93fdf32e583e','passed',1,'57bbde89b04ec3ece3f89467326f3e957483c6e0','dev','9702-179298-0',1,0,'','','2026-12-25T14:50:16.688Z',0.14);
INSERT INTO "check_attempts" VALUES(3,'bfc27e2125a278823b1ee31ff2403032798ac738','tests','090f530222daf38f','passed',1,'2c690ec38ab2e73e9fc2c274baf92f01a691741b','dev','10162-179604-0',1,0,'','','2026-12-25T14:50:19.555Z',0.38);
INSERT INTO "check_attempts" VALUES(4,'bfc27e2125a278823b1ee31ff2403032798ac738','style','bade93fdf32e583e','passed',1,'2c690ec38ab2e73e9fc2c274baf92f01a691741b','dev','10162-179604-0',1,0,'','','2026-12-25T14:50:19.943Z',0.61);
INSERT INTO "check_attempts" VALUES(5,'17b54958252f9af610d2f6fd5de65f462a0d9b25','tests','090f530222daf38f','passed',3,'0281acd1486eb38fe9984bb50b0c08ef3ebb9975','dev','9395-179042-0',1,0,'','','2026-12-25T14:50:24.495Z',0.18);
INSERT INTO "check_attempts" VALUES(6,'17b54958252f9af610d2f6fd5de65f462a0d9b25','style','bade93fdf32e583e','failed',3,'0281acd1486eb38fe9984bb50b0c08ef3ebb9975','dev','9395-179042-0',1,1,'It exited with 1.','','2026-12-25T14:50:24.678Z',0.13);
CREATE TABLE commit_owners (sha TEXT PRIMARY KEY, ticket INTEGER NOT NULL REFERENCES tickets (id)) WITHOUT ROWID;
INSERT INTO "commit_owners" VALUES('0ded9df2b1bde3aa97109c4253350379b3d54e54',1);
INSERT INTO "commit_owners" VALUES('1d0366419731b070df870b8ff081ca5fa68bf5ba',3);
INSERT INTO "commit_owners" VALUES('b0f8cf4facd37a78978a999774841174de940afa',1);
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
INSERT INTO "events" VALUES(7,1,1,'{"type":"finished","outcome":"succeeded","error":null,"snapshot":"0ded9df2b1bde3aa97109c4253350379b3d54e54","revision":1,"commit":"0ded9df2b1bde3aa97109c4253350379b3d54e54"}');
INSERT INTO "events" VALUES(8,1,1,'{"type":"progress","message":"T-1: check tests is running","fleeting":true}');
INSERT INTO "events" VALUES(9,1,1,'{"type":"progress","message":"T-1: check tests passed in 0.1s","fleeting":false}');
INSERT INTO "events" VALUES(10,1,1,'{"type":"progress","message":"T-1: check style is running","fleeting":true}');
INSERT INTO "events" VALUES(11,1,1,'{"type":"progress","message":"T-1: check style passed in 0.1s","fleeting":false}');
INSERT INTO "events" VALUES(12,1,1,'{"type":"rested"}');
INSERT INTO "events" VALUES(13,1,2,'{"type":"queued","prompt":"echo ''Hello, \u4e16\u754c'' > greeting.txt; echo Now it greets the world.","role":"work","actor":"dev","agent":"sh"}');
INSERT INTO "events" VALUES(14,1,2,'{"type":"started","confined":true,"reason":"Agents, set-up and checks run inside bubblewrap."}');
INSERT INTO "events" VALUES(15,1,2,'{"type":"step","subagent":false}');
INSERT INTO "events" VALUES(16,1,2,'{"type":"text","part":"output","text":"Now it greets the world.\n","channel":"text","replace":false,"subagent":false}');
INSERT INTO "events" VALUES(17,1,2,'{"type":"end","status":"finished","error":null}');
INSERT INTO "events" VALUES(18,1,2,'{"type":"finished","outcome":"succeeded","error":null,"snapshot":"b0f8cf4facd37a78978a999774841174de940afa","revision":2,"commit":"b0f8cf4facd37a78978a999774841174de940afa"}');
INSERT INTO "events" VALUES(19,1,2,'{"type":"progress","message":"T-1: check tests is running","fleeting":true}');
INSERT INTO "events" VALUES(20,1,2,'{"type":"progress","message":"T-1: check tests passed in 0.4s","fleeting":false}');
INSERT INTO "events" VALUES(21,1,2,'{"type":"progress","message":"T-1: check style is running","fleeting":true}');
INSERT INTO "events" VALUES(22,1,2,'{"type":"progress","message":"T-1: check style passed in 0.6s","fleeting":false}');
INSERT INTO "events" VALUES(23,1,2,'{"type":"rested"}');
INSERT INTO "events" VALUES(24,2,3,'{"type":"queued","prompt":"echo half > half.txt; exit 3","role":"work","actor":"dev","agent":"sh"}');
INSERT INTO "events" VALUES(25,2,3,'{"type":"started","confined":true,"reason":"Agents, set-up and checks run inside bubblewrap."}');
INSERT INTO "events" VALUES(26,2,3,'{"type":"progress","message":"Cloning for T-2","fleeting":true}');
INSERT INTO "events" VALUES(27,2,3,'{"type":"step","subagent":false}');
INSERT INTO "events" VALUES(28,2,3,'{"type":"end","status":"failed","error":{"code":"agent-failed","message":"The agent sh exited with status 3 and gave no reason.","next":"Check agents.sh.command, then run the agent again. If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."}}');
INSERT INTO "events" VALUES(29,2,3,'{"type":"finished","outcome":"failed","error":{"code":"agent-failed","message":"The agent sh exited with status 3 and gave no reason.","next":"Check agents.sh.command, then run the agent again. If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."},"snapshot":"1ef987157bb5fef163250fa9dadd5fc170374db1","revision":null,"commit":null}');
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
INSERT INTO "landings" VALUES(1,'main','seed','0000000000000000000000000000000000000000','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3',NULL,NULL,'','dev','9395-179042-0','landed','2026-12-25T14:50:12.874Z');
INSERT INTO "landings" VALUES(2,'main','squash','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','2ac00b29f1ab57da638b4d1b8e4c0d3b2db555e8',1,2,'member','dev','10612-179986-0','landed','2026-12-25T14:50:21.013Z');
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    ticket INTEGER,
    detail TEXT NOT NULL,
    hash TEXT NOT NULL
);
INSERT INTO "ledger" VALUES(1,'2026-12-25T14:50:12.862Z','config','dev',NULL,'{"changes":{"flags.max_file_size":[null,1000000],"flags.off":[null,[]],"flags.sensitive_paths":[null,[]],"limits.commits":[null,10000],"limits.pack_size":[null,2000000000],"limits.refs":[null,1000],"merge.strategy":[null,"squash"],"protected":[null,["main"]],"review.approvals":[null,1],"review.max_rounds":[null,0],"review.reviewer":[null,""],"review.self_approval":[null,true],"runner.agent":[null,"opencode"],"runner.answer_timeout":[null,900.0],"runner.copy":[null,[]],"runner.keep_warm":[null,120.0],"runner.max_steps":[null,500],"runner.max_time":[null,7200.0],"runner.notify":[null,""],"runner.parallel":[null,4],"runner.permissions":[null,"ask"],"runner.setup":[null,""],"runner.setup_inputs":[null,[]],"sandbox.mode":[null,"auto"],"sandbox.pass_env":[null,[]],"sandbox.read":[null,[]],"sandbox.write":[null,[]],"upstream.mode":[null,"push"],"upstream.url":[null,""],"version":[null,1]},"first":true}','f08655110a1853cd56ad448b3c4c88d0b6ab08153e1e7bbe2c7bb34c8633917a');
INSERT INTO "ledger" VALUES(2,'2026-12-25T14:50:12.875Z','landing','dev',NULL,'{"branch":"main","how":"seed","old":"0000000000000000000000000000000000000000","new":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3","revision":null,"approvers":[]}','739b8aa1b6a53fff6dc836761422a5bbc3024f69b9a71e4e90be2a0a7a37533e');
INSERT INTO "ledger" VALUES(3,'2026-12-25T14:50:12.875Z','install','dev',NULL,'{"refs":{"main":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"},"restarted":false}','6abed97edcc6797d178d3432e4e46da661c0c70c0870595aa9bceddb6e47b1c5');
INSERT INTO "ledger" VALUES(4,'2026-12-25T14:50:13.530Z','config','dev',NULL,'{"changes":{"agents.sh.command":[null,["sh"]],"agents.sh.effort":[null,""],"agents.sh.kind":[null,""],"agents.sh.mode":[null,"build"],"agents.sh.model":[null,""],"agents.sh.port":[null,0]},"first":false}','6cb1440da2343739332f4be724975c2086a8e8fe41114cb8d2e559e3e44c3601');
INSERT INTO "ledger" VALUES(5,'2026-12-25T14:50:13.605Z','config','dev',NULL,'{"changes":{"runner.agent":["opencode","sh"]},"first":false}','c7d2aae5bbf22ea538d138720af5fe0caea51622848a5ba42811849451f2923b');
INSERT INTO "ledger" VALUES(6,'2026-12-25T14:50:13.693Z','config','dev',NULL,'{"changes":{"checks.tests.network":[null,false],"checks.tests.required":[null,true],"checks.tests.run":[null,"echo Testing && test -f README.md"],"checks.tests.timeout":[null,600.0]},"first":false}','5ccb80bf32cb0693303b4bb7293c5b98277dd512a98c28a4d52a0f4b71cb8504');
INSERT INTO "ledger" VALUES(7,'2026-12-25T14:50:13.789Z','config','dev',NULL,'{"changes":{"checks.style.network":[null,false],"checks.style.required":[null,true],"checks.style.run":[null,"test ! -f untidy.txt"],"checks.style.timeout":[null,600.0]},"first":false}','06ff439ce0ad204cf0e457690dff5eaa4540ec042c71f03368d31b8b08d71f6c');
INSERT INTO "ledger" VALUES(8,'2026-12-25T14:50:13.869Z','access','dev',NULL,'{"action":"user-added","user":"member","role":"review"}','9d6542901ee1eabfb209527655016a0e586f330fadf4712e9d10262de81fc96b');
INSERT INTO "ledger" VALUES(9,'2026-12-25T14:50:13.870Z','access','dev',NULL,'{"action":"token-issued","user":"member","number":1}','df0b4af1aa022a42a592ef0daf00597cf40a7f6e92f24f84e137bc03b25aeba0');
INSERT INTO "ledger" VALUES(10,'2026-12-25T14:50:16.490Z','revision','dev',1,'{"number":1,"commit":"0ded9df2b1bde3aa97109c4253350379b3d54e54","base":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"}','a692eb02840f27c543a4d6412616395973c17c101e3a11b1afc5bf3f459d12f9');
INSERT INTO "ledger" VALUES(11,'2026-12-25T14:50:16.685Z','check','dev',1,'{"definition":"090f530222daf38f","check":"tests","attempt":1,"tree":"121722e6631ce5a943082b0d5e556bf9056f3281","status":"passed"}','b6c99a60de6fca3b4a2172211774dc5091bf251f4a9a0ecc62a51bd74bede997');
INSERT INTO "ledger" VALUES(12,'2026-12-25T14:50:16.831Z','check','dev',1,'{"definition":"bade93fdf32e583e","check":"style","attempt":2,"tree":"121722e6631ce5a943082b0d5e556bf9056f3281","status":"passed"}','1b2e98c0d0b3df800e9fa07cb81d64c06afc02ba182d23966b1711cd13e44c12');
INSERT INTO "ledger" VALUES(13,'2026-12-25T14:50:16.984Z','review','member',1,'{"action":"request-changes","revision":1,"commit":"0ded9df2b1bde3aa97109c4253350379b3d54e54","subject":"member","accepted":[],"message":"Greet the world."}','08d912b54eda10489b01a4ef891d67b84db759452555297c6ecbea7cf375a309');
INSERT INTO "ledger" VALUES(14,'2026-12-25T14:50:19.495Z','revision','dev',1,'{"number":2,"commit":"b0f8cf4facd37a78978a999774841174de940afa","base":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"}','0151e0ed70ffd05af1b38278a3165da1ad2db8cfe23e51167cbff4d9dff1d1ec');
INSERT INTO "ledger" VALUES(15,'2026-12-25T14:50:19.940Z','check','dev',1,'{"definition":"090f530222daf38f","check":"tests","attempt":3,"tree":"bfc27e2125a278823b1ee31ff2403032798ac738","status":"passed"}','64c7c0e47a95d832510b9a30feb4dae2fdae5c2de6f6ff45bb146a3b20124ba3');
INSERT INTO "ledger" VALUES(16,'2026-12-25T14:50:20.558Z','check','dev',1,'{"definition":"bade93fdf32e583e","check":"style","attempt":4,"tree":"bfc27e2125a278823b1ee31ff2403032798ac738","status":"passed"}','a528c287d5bf0b7cd61049cbf54bdaecbeaf51a441f03bd62629f04019c5320a');
INSERT INTO "ledger" VALUES(17,'2026-12-25T14:50:20.741Z','review','member',1,'{"action":"approve","revision":2,"commit":"b0f8cf4facd37a78978a999774841174de940afa","subject":"member","accepted":[],"message":""}','388729c712f473d97d254fbb9ed7e73f7d66646ee48257e4c93686347a87ad91');
INSERT INTO "ledger" VALUES(18,'2026-12-25T14:50:21.058Z','landing','dev',1,'{"branch":"main","how":"squash","old":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3","new":"2ac00b29f1ab57da638b4d1b8e4c0d3b2db555e8","revision":2,"approvers":["member"]}','c295a780c7c26c97845c9811d7d97ef06161e96745368fe2f45f6a4d05a4a54d');
INSERT INTO "ledger" VALUES(19,'2026-12-25T14:50:23.045Z','closed','dev',2,'{}','880732bc8fc412c95d124d344f83cc7ff4c802d753bf0c35410ede79201d04d8');
INSERT INTO "ledger" VALUES(20,'2026-12-25T14:50:24.416Z','revision','dev',3,'{"number":1,"commit":"1d0366419731b070df870b8ff081ca5fa68bf5ba","base":"2ac00b29f1ab57da638b4d1b8e4c0d3b2db555e8"}','eee0fba3800c5e7a19eb47f0c3601e22224b21bacb08fe3c3fc81cf4ec12e1ae');
INSERT INTO "ledger" VALUES(21,'2026-12-25T14:50:24.677Z','check','dev',3,'{"definition":"090f530222daf38f","check":"tests","attempt":5,"tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","status":"passed"}','4d56239637c5ec2d3f12dbc72a7286929e528bd1479bcdebf1a9c4446fa99275');
INSERT INTO "ledger" VALUES(22,'2026-12-25T14:50:24.813Z','check','dev',3,'{"definition":"bade93fdf32e583e","check":"style","attempt":6,"tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","status":"failed"}','718e0ac9d29bfbab94d611d3b23c9e2d49cbd12eae98f891cee4653b7fdffd19');
INSERT INTO "ledger" VALUES(23,'2026-12-25T14:50:24.979Z','refusal','dev',3,'{"code":"not-approved","reason":"Revision 1 of T-3 needs 1 approval and has 0.","ref":"refs/heads/main","old":"2ac00b29f1ab57da638b4d1b8e4c0d3b2db555e8","new":"1d0366419731b070df870b8ff081ca5fa68bf5ba"}','f7bf060b978043f0bedd5a904a80be03f81be03a9e195d40d041285b17fb3ed4');
INSERT INTO "ledger" VALUES(24,'2026-12-25T14:50:24.980Z','refusal','dev',3,'{"code":"check-failed","reason":"Check style failed on T-3 as it would land on main.","ref":"refs/heads/main","old":"2ac00b29f1ab57da638b4d1b8e4c0d3b2db555e8","new":"1d0366419731b070df870b8ff081ca5fa68bf5ba"}','da74304431c314d4f094ad1450d67df45f678f647789cd743a692aa8c3b223bc');
INSERT INTO "ledger" VALUES(25,'2026-12-25T14:50:25.043Z','waiver','member',3,'{"check":"style","tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","revision":1,"reason":"The notes are untidy on purpose."}','8633a8fda35cdd152324bf0b917f90908fea8b0256930e1b1247d686218d3f8c');
INSERT INTO "ledger" VALUES(26,'2026-12-25T14:50:25.088Z','review','member',3,'{"action":"approve","revision":1,"commit":"1d0366419731b070df870b8ff081ca5fa68bf5ba","subject":"member","accepted":[],"message":""}','75c41b4fa87b36c6335fdb55ad3fa3c68b51c43ea28898ac7e35e7ab7ecc2015');
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('checkout','/srv/example/checkout');
INSERT INTO "meta" VALUES('fingerprint_key','44b9d23b113f0d554a3d491067a2ba6beb4e5671a5602bf0f7ffec97d537d369');
INSERT INTO "meta" VALUES('gate_path','/srv/example/auth.git');
INSERT INTO "meta" VALUES('installed_at','2026-12-25T14:50:13.328Z');
INSERT INTO "meta" VALUES('seeded_at','2026-12-25T14:50:12.877Z');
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
INSERT INTO "reviews" VALUES(1,1,1,'request-changes','member','member','Greet the world.','greeting.txt',1,'','2026-12-25T14:50:16.983Z');
INSERT INTO "reviews" VALUES(2,1,2,'approve','member','member','',NULL,NULL,'','2026-12-25T14:50:20.740Z');
INSERT INTO "reviews" VALUES(3,3,3,'approve','member','member','',NULL,NULL,'','2026-12-25T14:50:25.087Z');
CREATE TABLE revision_commits (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    sha TEXT NOT NULL,
    PRIMARY KEY (revision, sha)
) WITHOUT ROWID;
INSERT INTO "revision_commits" VALUES(1,'0ded9df2b1bde3aa97109c4253350379b3d54e54');
INSERT INTO "revision_commits" VALUES(2,'0ded9df2b1bde3aa97109c4253350379b3d54e54');
INSERT INTO "revision_commits" VALUES(2,'b0f8cf4facd37a78978a999774841174de940afa');
INSERT INTO "revision_commits" VALUES(3,'1d0366419731b070df870b8ff081ca5fa68bf5ba');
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
INSERT INTO "revisions" VALUES(1,1,1,'0ded9df2b1bde3aa97109c4253350379b3d54e54','121722e6631ce5a943082b0d5e556bf9056f3281','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','agent:sh',1,'','2026-12-25T14:50:16.488Z');
INSERT INTO "revisions" VALUES(2,1,2,'b0f8cf4facd37a78978a999774841174de940afa','bfc27e2125a278823b1ee31ff2403032798ac738','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','agent:sh',2,'','2026-12-25T14:50:19.489Z');
INSERT INTO "revisions" VALUES(3,3,1,'1d0366419731b070df870b8ff081ca5fa68bf5ba','17b54958252f9af610d2f6fd5de65f462a0d9b25','2ac00b29f1ab57da638b4d1b8e4c0d3b2db555e8','dev',NULL,'','2026-12-25T14:50:24.410Z');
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
INSERT INTO "runs" VALUES(1,1,'work','dev','sh',NULL,'9702-179298-0','succeeded',1,1,'89620821e0eee968','9395-179042-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'0ded9df2b1bde3aa97109c4253350379b3d54e54',1,'2026-12-25T14:50:13.997Z','2026-12-25T14:50:14.487Z','2026-12-25T14:50:16.496Z','2026-12-25T14:50:16.834Z',NULL,NULL,NULL,'echo Hello > greeting.txt; echo Wrote the greeting.');
INSERT INTO "runs" VALUES(2,1,'work','dev','sh',NULL,'10162-179604-0','succeeded',1,2,'35a0239220e5ab37','9395-179042-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'b0f8cf4facd37a78978a999774841174de940afa',2,'2026-12-25T14:50:17.068Z','2026-12-25T14:50:17.606Z','2026-12-25T14:50:19.504Z','2026-12-25T14:50:20.565Z',NULL,NULL,NULL,'echo ''Hello, 世界'' > greeting.txt; echo Now it greets the world.');
INSERT INTO "runs" VALUES(3,2,'work','dev','sh',NULL,'10660-180013-0','failed',2,3,'a138508dd5a5d6ae','9395-179042-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'1ef987157bb5fef163250fa9dadd5fc170374db1',NULL,'2026-12-25T14:50:21.160Z','2026-12-25T14:50:21.717Z','2026-12-25T14:50:22.974Z','2026-12-25T14:50:22.981Z',NULL,NULL,'{"code": "agent-failed", "message": "The agent sh exited with status 3 and gave no reason.", "next": "Check agents.sh.command, then run the agent again. If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."}','echo half > half.txt; exit 3');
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
INSERT INTO "sessions" VALUES(1,1,'work','sh',0,'','open','2026-12-25T14:50:13.997Z');
INSERT INTO "sessions" VALUES(2,2,'work','sh',0,'','open','2026-12-25T14:50:21.160Z');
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
INSERT INTO "tickets" VALUES(1,'Add a greeting','','main','merged','dev','[]','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','2026-12-25T14:50:13.977Z','2026-12-25T14:50:21.058Z');
INSERT INTO "tickets" VALUES(2,'Try something','','main','closed','dev','[]','2ac00b29f1ab57da638b4d1b8e4c0d3b2db555e8','2026-12-25T14:50:21.126Z','2026-12-25T14:50:23.045Z');
INSERT INTO "tickets" VALUES(3,'Add notes','','main','open','dev','[]',NULL,'2026-12-25T14:50:23.981Z','2026-12-25T14:50:25.087Z');
INSERT INTO "tickets" VALUES(4,'Tidy the notes','','main','open','dev','[]','2ac00b29f1ab57da638b4d1b8e4c0d3b2db555e8','2026-12-25T14:50:25.124Z','2026-12-25T14:50:25.124Z');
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
INSERT INTO "tokens" VALUES(1,'member','personal','0d3d935b7fb658408870355b5b9d40a275693ea4f791c97817d019bb090807f6','',NULL,'2026-12-25T14:50:13.870Z',NULL,NULL);
CREATE TABLE upstream_joins (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    sha TEXT NOT NULL
);
CREATE TABLE users (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('read', 'push', 'review', 'admin')),
    created_at TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "users" VALUES('member','review','2026-12-25T14:50:13.869Z');
CREATE TABLE waivers (
    id INTEGER PRIMARY KEY,
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    actor TEXT NOT NULL,
    reason TEXT NOT NULL,
    created_at TEXT NOT NULL
);
INSERT INTO "waivers" VALUES(1,'17b54958252f9af610d2f6fd5de65f462a0d9b25','style',3,'member','The notes are untidy on purpose.','2026-12-25T14:50:25.043Z');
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

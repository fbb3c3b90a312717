BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'gatekeeper','format_1','2026-12-25 11:01:28.837003+00:00');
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
INSERT INTO "check_attempts" VALUES(1,'121722e6631ce5a943082b0d5e556bf9056f3281','tests','090f530222daf38f','passed',1,'ec5fa9fb378afa656a5473e9d8f2b5d357e36ebf','dev','15678-591432-0',1,0,'','','2026-12-25T11:01:31.750Z',0.2);
INSERT INTO "check_attempts" VALUES(2,'121722e6631ce5a943082b0d5e556bf9056f3281','style','bade93fdf32e583e','passed',1,'ec5fa9fb378afa656a5473e9d8f2b5d357e36ebf','dev','15678-591432-0',1,0,'','','2026-12-25T11:01:31.951Z',0.11);
INSERT INTO "check_attempts" VALUES(3,'bfc27e2125a278823b1ee31ff2403032798ac738','tests','090f530222daf38f','passed',1,'787d5937178f76683c655fcf5217d3afde726d5e','dev','16038-591694-0',1,0,'','','2026-12-25T11:01:34.901Z',0.26);
INSERT INTO "check_attempts" VALUES(4,'bfc27e2125a278823b1ee31ff2403032798ac738','style','bade93fdf32e583e','passed',1,'787d5937178f76683c655fcf5217d3afde726d5e','dev','16038-591694-0',1,0,'','','2026-12-25T11:01:35.163Z',0.17);
INSERT INTO "check_attempts" VALUES(5,'17b54958252f9af610d2f6fd5de65f462a0d9b25','tests','090f530222daf38f','passed',3,'c49a11bea20d2ef521339a112328565836b49ea0','dev','15568-591242-0',1,0,'','','2026-12-25T11:01:39.194Z',0.13);
INSERT INTO "check_attempts" VALUES(6,'17b54958252f9af610d2f6fd5de65f462a0d9b25','style','bade93fdf32e583e','failed',3,'c49a11bea20d2ef521339a112328565836b49ea0','dev','15568-591242-0',1,1,'It exited with 1.','','2026-12-25T11:01:39.325Z',0.08);
CREATE TABLE commit_owners (sha TEXT PRIMARY KEY, ticket INTEGER NOT NULL REFERENCES tickets (id)) WITHOUT ROWID;
INSERT INTO "commit_owners" VALUES('269daea0be85012a6b56fbe83473c07911b6c2c5',3);
INSERT INTO "commit_owners" VALUES('2c187903e12b9118e07823e1e02ddf923ab03649',1);
INSERT INTO "commit_owners" VALUES('7faa215bae0b94d164d576e1d89adafcddd52a02',1);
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
INSERT INTO "events" VALUES(7,1,1,'{"type":"finished","outcome":"succeeded","error":null,"snapshot":"2c187903e12b9118e07823e1e02ddf923ab03649","revision":1,"commit":"2c187903e12b9118e07823e1e02ddf923ab03649"}');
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
INSERT INTO "events" VALUES(18,1,2,'{"type":"finished","outcome":"succeeded","error":null,"snapshot":"7faa215bae0b94d164d576e1d89adafcddd52a02","revision":2,"commit":"7faa215bae0b94d164d576e1d89adafcddd52a02"}');
INSERT INTO "events" VALUES(19,1,2,'{"type":"progress","message":"T-1: check tests is running","fleeting":true}');
INSERT INTO "events" VALUES(20,1,2,'{"type":"progress","message":"T-1: check tests passed in 0.3s","fleeting":false}');
INSERT INTO "events" VALUES(21,1,2,'{"type":"progress","message":"T-1: check style is running","fleeting":true}');
INSERT INTO "events" VALUES(22,1,2,'{"type":"progress","message":"T-1: check style passed in 0.2s","fleeting":false}');
INSERT INTO "events" VALUES(23,1,2,'{"type":"rested"}');
INSERT INTO "events" VALUES(24,2,3,'{"type":"queued","prompt":"echo half > half.txt; exit 3","role":"work","actor":"dev","agent":"sh"}');
INSERT INTO "events" VALUES(25,2,3,'{"type":"started","confined":true,"reason":"Agents, set-up and checks run inside bubblewrap."}');
INSERT INTO "events" VALUES(26,2,3,'{"type":"progress","message":"Cloning for T-2","fleeting":true}');
INSERT INTO "events" VALUES(27,2,3,'{"type":"step","subagent":false}');
INSERT INTO "events" VALUES(28,2,3,'{"type":"end","status":"failed","error":{"code":"agent-failed","message":"The agent sh exited with status 3 and gave no reason.","next":"Check agents.sh.command, then run the agent again. If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."}}');
INSERT INTO "events" VALUES(29,2,3,'{"type":"finished","outcome":"failed","error":{"code":"agent-failed","message":"The agent sh exited with status 3 and gave no reason.","next":"Check agents.sh.command, then run the agent again. If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."},"snapshot":"ac7860fa32c9d8fd110f057e6a5bcaefaac114df","revision":null,"commit":null}');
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
INSERT INTO "landings" VALUES(1,'main','seed','0000000000000000000000000000000000000000','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3',NULL,NULL,'','dev','15568-591242-0','landed','2026-12-25T11:01:28.990Z');
INSERT INTO "landings" VALUES(2,'main','squash','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','bddb315db0e841d09c38e63e12dd564acf8d3dd4',1,2,'ana','dev','16371-592032-0','landed','2026-12-25T11:01:35.870Z');
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    ticket INTEGER,
    detail TEXT NOT NULL,
    hash TEXT NOT NULL
);
INSERT INTO "ledger" VALUES(1,'2026-12-25T11:01:28.971Z','config','dev',NULL,'{"changes":{"flags.max_file_size":[null,1000000],"flags.off":[null,[]],"flags.sensitive_paths":[null,[]],"limits.commits":[null,10000],"limits.pack_size":[null,2000000000],"limits.refs":[null,1000],"merge.strategy":[null,"squash"],"protected":[null,["main"]],"review.approvals":[null,1],"review.max_rounds":[null,0],"review.reviewer":[null,""],"review.self_approval":[null,true],"runner.agent":[null,"opencode"],"runner.answer_timeout":[null,900.0],"runner.copy":[null,[]],"runner.keep_warm":[null,120.0],"runner.max_steps":[null,500],"runner.max_time":[null,7200.0],"runner.notify":[null,""],"runner.parallel":[null,4],"runner.permissions":[null,"ask"],"runner.setup":[null,""],"runner.setup_inputs":[null,[]],"sandbox.mode":[null,"auto"],"sandbox.pass_env":[null,[]],"sandbox.read":[null,[]],"sandbox.write":[null,[]],"upstream.mode":[null,"push"],"upstream.url":[null,""],"version":[null,1]},"first":true}','69806f1fbf8034b00d05ddd61fecb1df89160ac03dacb5d677ea23325ea9c9e2');
INSERT INTO "ledger" VALUES(2,'2026-12-25T11:01:28.991Z','landing','dev',NULL,'{"branch":"main","how":"seed","old":"0000000000000000000000000000000000000000","new":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3","revision":null,"approvers":[]}','6c247c2ed4090524f1a90ae486d4eea26361582aaf2a34026812d696929635e3');
INSERT INTO "ledger" VALUES(3,'2026-12-25T11:01:28.991Z','install','dev',NULL,'{"refs":{"main":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"},"restarted":false}','ba58e0c00ae0c1159aa2b4c1c9afb7c92b8f6be2e1145ee3f4871b843e3c5672');
INSERT INTO "ledger" VALUES(4,'2026-12-25T11:01:29.417Z','config','dev',NULL,'{"changes":{"agents.sh.command":[null,["sh"]],"agents.sh.effort":[null,""],"agents.sh.kind":[null,""],"agents.sh.mode":[null,"build"],"agents.sh.model":[null,""],"agents.sh.port":[null,0]},"first":false}','9bc6663e4ff9c147210303a0b0247a78fb323f258865ff15bf3eb3cc469ffac5');
INSERT INTO "ledger" VALUES(5,'2026-12-25T11:01:29.459Z','config','dev',NULL,'{"changes":{"runner.agent":["opencode","sh"]},"first":false}','e6ea5198861e9b7c60dac25eb306ba3857b3a9d2bcaff88e39adea9180889fde');
INSERT INTO "ledger" VALUES(6,'2026-12-25T11:01:29.491Z','config','dev',NULL,'{"changes":{"checks.tests.network":[null,false],"checks.tests.required":[null,true],"checks.tests.run":[null,"echo Testing && test -f README.md"],"checks.tests.timeout":[null,600.0]},"first":false}','0b4380376c6dfa275272195502bfa5d801832997759d7f626c9c41036f89c15c');
INSERT INTO "ledger" VALUES(7,'2026-12-25T11:01:29.531Z','config','dev',NULL,'{"changes":{"checks.style.network":[null,false],"checks.style.required":[null,true],"checks.style.run":[null,"test ! -f untidy.txt"],"checks.style.timeout":[null,600.0]},"first":false}','1abbc2f5bf0189e148f4572b14a23bb9a5f2dcd2da2c6c7c827a906f78a8cfda');
INSERT INTO "ledger" VALUES(8,'2026-12-25T11:01:29.584Z','access','dev',NULL,'{"action":"user-added","user":"ana","role":"review"}','169c2c9d89d7484d05580ffecb809ad2a02b43c41a8e55ae5992c0d79bc7e867');
INSERT INTO "ledger" VALUES(9,'2026-12-25T11:01:29.589Z','access','dev',NULL,'{"action":"token-issued","user":"ana","number":1}','956ba85d40ced43aa8eac929ab69aafe5d009369f9fea574da2503a58564d280');
INSERT INTO "ledger" VALUES(10,'2026-12-25T11:01:31.659Z','revision','dev',1,'{"number":1,"commit":"2c187903e12b9118e07823e1e02ddf923ab03649","base":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"}','7931e4a487974a618937edcc6c3fcc638db5a7e7283f960370734120942e0e7a');
INSERT INTO "ledger" VALUES(11,'2026-12-25T11:01:31.950Z','check','dev',1,'{"definition":"090f530222daf38f","check":"tests","attempt":1,"tree":"121722e6631ce5a943082b0d5e556bf9056f3281","status":"passed"}','e2f9ef792951fe4502c8e9f7ec3362326e0b203279ce9a2830ea5d04bd1bce03');
INSERT INTO "ledger" VALUES(12,'2026-12-25T11:01:32.063Z','check','dev',1,'{"definition":"bade93fdf32e583e","check":"style","attempt":2,"tree":"121722e6631ce5a943082b0d5e556bf9056f3281","status":"passed"}','4ea13112543bc9b10e2e83d91173b379d3582c7683bb3f13912f56d4af052989');
INSERT INTO "ledger" VALUES(13,'2026-12-25T11:01:32.268Z','review','ana',1,'{"action":"request-changes","revision":1,"commit":"2c187903e12b9118e07823e1e02ddf923ab03649","subject":"ana","accepted":[],"message":"Greet the world."}','93ba2cc929404598bcac7361a25c43930c77de653de79da7d4899f4b8a0471da');
INSERT INTO "ledger" VALUES(14,'2026-12-25T11:01:34.818Z','revision','dev',1,'{"number":2,"commit":"7faa215bae0b94d164d576e1d89adafcddd52a02","base":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3"}','02cb1ddc897bb4b3a7b69b708fc831a6f1182a0db1bbca98365ba19d3c6be8b9');
INSERT INTO "ledger" VALUES(15,'2026-12-25T11:01:35.161Z','check','dev',1,'{"definition":"090f530222daf38f","check":"tests","attempt":3,"tree":"bfc27e2125a278823b1ee31ff2403032798ac738","status":"passed"}','b5f5492a7d2b9a67d74446c8a7ad9a91d2c91bb05448dd22c4ba3ac050d82fbd');
INSERT INTO "ledger" VALUES(16,'2026-12-25T11:01:35.332Z','check','dev',1,'{"definition":"bade93fdf32e583e","check":"style","attempt":4,"tree":"bfc27e2125a278823b1ee31ff2403032798ac738","status":"passed"}','8cc08f3cb73660cf18899dda233930a7030d983637226322300cc1e2b0f8297e');
INSERT INTO "ledger" VALUES(17,'2026-12-25T11:01:35.542Z','review','ana',1,'{"action":"approve","revision":2,"commit":"7faa215bae0b94d164d576e1d89adafcddd52a02","subject":"ana","accepted":[],"message":""}','4cf76ed46495b14cb87b096821b24a68b874b13b3aa9286d8887093d5fb38a37');
INSERT INTO "ledger" VALUES(18,'2026-12-25T11:01:35.965Z','landing','dev',1,'{"branch":"main","how":"squash","old":"c3b9c4d9d1c8d2574b380b3f090fe540d483dee3","new":"bddb315db0e841d09c38e63e12dd564acf8d3dd4","revision":2,"approvers":["ana"]}','987696df1207593af49409b30270cb104ffe96ec2a846b1cef4286b597b526ce');
INSERT INTO "ledger" VALUES(19,'2026-12-25T11:01:37.764Z','closed','dev',2,'{}','300d3f7586615898789476e7cadd77ceefdebba44bdb7818f51a40fbfff20e44');
INSERT INTO "ledger" VALUES(20,'2026-12-25T11:01:39.125Z','revision','dev',3,'{"number":1,"commit":"269daea0be85012a6b56fbe83473c07911b6c2c5","base":"bddb315db0e841d09c38e63e12dd564acf8d3dd4"}','66af7a6452aad241eedab2c75e1c4c3edbdd4b69ac1052265f6099aef9a75d81');
INSERT INTO "ledger" VALUES(21,'2026-12-25T11:01:39.324Z','check','dev',3,'{"definition":"090f530222daf38f","check":"tests","attempt":5,"tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","status":"passed"}','4244d89eb6c5467ecb57ed21840fba2e3b69f2bc259749d14e31459a6b3ac3cf');
INSERT INTO "ledger" VALUES(22,'2026-12-25T11:01:39.401Z','check','dev',3,'{"definition":"bade93fdf32e583e","check":"style","attempt":6,"tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","status":"failed"}','f49815d1a750881428e4a2c67eda32ee853b2984c859d005df5486689c126e7b');
INSERT INTO "ledger" VALUES(23,'2026-12-25T11:01:39.613Z','refusal','dev',3,'{"code":"not-approved","reason":"Revision 1 of T-3 needs 1 approval and has 0.","ref":"refs/heads/main","old":"bddb315db0e841d09c38e63e12dd564acf8d3dd4","new":"269daea0be85012a6b56fbe83473c07911b6c2c5"}','c6c74185063e14a529908c402a4a30697661a4ae2cdc623ef7447e2b8815518e');
INSERT INTO "ledger" VALUES(24,'2026-12-25T11:01:39.614Z','refusal','dev',3,'{"code":"check-failed","reason":"Check style failed on T-3 as it would land on main.","ref":"refs/heads/main","old":"bddb315db0e841d09c38e63e12dd564acf8d3dd4","new":"269daea0be85012a6b56fbe83473c07911b6c2c5"}','b8250317f8d092cff5ff55e698b1b5bcf7a1bb9fc38fe808098c3c192b794e72');
INSERT INTO "ledger" VALUES(25,'2026-12-25T11:01:39.660Z','waiver','ana',3,'{"check":"style","tree":"17b54958252f9af610d2f6fd5de65f462a0d9b25","revision":1,"reason":"The notes are untidy on purpose."}','dfc174b3a0dfa298b348c1f3829baa19fb5cc5a34eb71f870f39ac7e0c1809e0');
INSERT INTO "ledger" VALUES(26,'2026-12-25T11:01:39.686Z','review','ana',3,'{"action":"approve","revision":1,"commit":"269daea0be85012a6b56fbe83473c07911b6c2c5","subject":"ana","accepted":[],"message":""}','8b0d9e61edf019f526d11c5d706c365c394d83bfb25380d68c06e24504d49c3a');
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('checkout','/srv/example/checkout');
INSERT INTO "meta" VALUES('fingerprint_key','159b255ac3de2c6a0dedd76a66f17a8e9c41e57b6922786ee7b410dcfe44012d');
INSERT INTO "meta" VALUES('gate_path','/srv/example/auth.git');
INSERT INTO "meta" VALUES('installed_at','2026-12-25T11:01:29.331Z');
INSERT INTO "meta" VALUES('seeded_at','2026-12-25T11:01:28.994Z');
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
INSERT INTO "reviews" VALUES(1,1,1,'request-changes','ana','ana','Greet the world.','greeting.txt',1,'','2026-12-25T11:01:32.267Z');
INSERT INTO "reviews" VALUES(2,1,2,'approve','ana','ana','',NULL,NULL,'','2026-12-25T11:01:35.542Z');
INSERT INTO "reviews" VALUES(3,3,3,'approve','ana','ana','',NULL,NULL,'','2026-12-25T11:01:39.685Z');
CREATE TABLE revision_commits (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    sha TEXT NOT NULL,
    PRIMARY KEY (revision, sha)
) WITHOUT ROWID;
INSERT INTO "revision_commits" VALUES(1,'2c187903e12b9118e07823e1e02ddf923ab03649');
INSERT INTO "revision_commits" VALUES(2,'2c187903e12b9118e07823e1e02ddf923ab03649');
INSERT INTO "revision_commits" VALUES(2,'7faa215bae0b94d164d576e1d89adafcddd52a02');
INSERT INTO "revision_commits" VALUES(3,'269daea0be85012a6b56fbe83473c07911b6c2c5');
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
INSERT INTO "revisions" VALUES(1,1,1,'2c187903e12b9118e07823e1e02ddf923ab03649','121722e6631ce5a943082b0d5e556bf9056f3281','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','agent:sh',1,'','2026-12-25T11:01:31.657Z');
INSERT INTO "revisions" VALUES(2,1,2,'7faa215bae0b94d164d576e1d89adafcddd52a02','bfc27e2125a278823b1ee31ff2403032798ac738','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','agent:sh',2,'','2026-12-25T11:01:34.817Z');
INSERT INTO "revisions" VALUES(3,3,1,'269daea0be85012a6b56fbe83473c07911b6c2c5','17b54958252f9af610d2f6fd5de65f462a0d9b25','bddb315db0e841d09c38e63e12dd564acf8d3dd4','dev',NULL,'','2026-12-25T11:01:39.123Z');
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
INSERT INTO "runs" VALUES(1,1,'work','dev','sh',NULL,'15678-591432-0','succeeded',1,1,'a6e2f8f01946c10e','15568-591242-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'2c187903e12b9118e07823e1e02ddf923ab03649',1,'2026-12-25T11:01:29.705Z','2026-12-25T11:01:30.261Z','2026-12-25T11:01:31.675Z','2026-12-25T11:01:32.070Z',NULL,NULL,NULL,'echo Hello > greeting.txt; echo Wrote the greeting.');
INSERT INTO "runs" VALUES(2,1,'work','dev','sh',NULL,'16038-591694-0','succeeded',1,2,'84f6c8bd04ec8f47','15568-591242-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'7faa215bae0b94d164d576e1d89adafcddd52a02',2,'2026-12-25T11:01:32.328Z','2026-12-25T11:01:32.947Z','2026-12-25T11:01:34.829Z','2026-12-25T11:01:35.341Z',NULL,NULL,NULL,'echo ''Hello, 世界'' > greeting.txt; echo Now it greets the world.');
INSERT INTO "runs" VALUES(3,2,'work','dev','sh',NULL,'16412-592065-0','failed',2,3,'ed9f9f57afac3cb5','15568-591242-0',1,NULL,'','',NULL,NULL,1,1,0.0,0,0,0,0,0,'ac7860fa32c9d8fd110f057e6a5bcaefaac114df',NULL,'2026-12-25T11:01:36.035Z','2026-12-25T11:01:36.524Z','2026-12-25T11:01:37.696Z','2026-12-25T11:01:37.707Z',NULL,NULL,'{"code": "agent-failed", "message": "The agent sh exited with status 3 and gave no reason.", "next": "Check agents.sh.command, then run the agent again. If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."}','echo half > half.txt; exit 3');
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
INSERT INTO "sessions" VALUES(1,1,'work','sh',0,'','open','2026-12-25T11:01:29.700Z');
INSERT INTO "sessions" VALUES(2,2,'work','sh',0,'','open','2026-12-25T11:01:36.035Z');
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
INSERT INTO "tickets" VALUES(1,'Add a greeting','','main','merged','dev','[]','c3b9c4d9d1c8d2574b380b3f090fe540d483dee3','2026-12-25T11:01:29.672Z','2026-12-25T11:01:35.965Z');
INSERT INTO "tickets" VALUES(2,'Try something','','main','closed','dev','[]','bddb315db0e841d09c38e63e12dd564acf8d3dd4','2026-12-25T11:01:36.020Z','2026-12-25T11:01:37.763Z');
INSERT INTO "tickets" VALUES(3,'Add notes','','main','open','dev','[]',NULL,'2026-12-25T11:01:38.708Z','2026-12-25T11:01:39.686Z');
INSERT INTO "tickets" VALUES(4,'Tidy the notes','','main','open','dev','[]','bddb315db0e841d09c38e63e12dd564acf8d3dd4','2026-12-25T11:01:39.717Z','2026-12-25T11:01:39.717Z');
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
INSERT INTO "tokens" VALUES(1,'ana','personal','ce5e5c0e9540f50fcdcf078a8202c482da2095f0d576b1be3cf66568608da814','',NULL,'2026-12-25T11:01:29.584Z',NULL,NULL);
CREATE TABLE upstream_joins (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    sha TEXT NOT NULL
);
CREATE TABLE users (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('read', 'push', 'review', 'admin')),
    created_at TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "users" VALUES('ana','review','2026-12-25T11:01:29.583Z');
CREATE TABLE waivers (
    id INTEGER PRIMARY KEY,
    tree TEXT NOT NULL,
    name TEXT NOT NULL,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    actor TEXT NOT NULL,
    reason TEXT NOT NULL,
    created_at TEXT NOT NULL
);
INSERT INTO "waivers" VALUES(1,'17b54958252f9af610d2f6fd5de65f462a0d9b25','style',3,'ana','The notes are untidy on purpose.','2026-12-25T11:01:39.660Z');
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

BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0005');
CREATE TABLE checkout (
	name VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	project_id INTEGER NOT NULL, 
	machines JSON NOT NULL, 
	unsaved VARCHAR, 
	expires FLOAT, 
	PRIMARY KEY (name)
);
INSERT INTO "checkout" VALUES('issue-3-6b692cd98b45','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-6-a8da7e858655','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-7-98fb5070e50d','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-8-37925490f5f1','acme/app',5000000008,'["local"]',NULL,1.79907651482951021194e+09);
INSERT INTO "checkout" VALUES('issue-1-172c97f858af','acme/lib',5000000010,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('session-090f900c3e56','acme/app',5000000008,'["local"]',NULL,1.79907651598793792725e+09);
INSERT INTO "checkout" VALUES('issue-9-2baa2d1e0b22','acme/app',5000000008,'["local"]',NULL,NULL);
CREATE TABLE fact (
	kind VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value JSON NOT NULL, 
	at FLOAT NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "fact" VALUES('job','deps','{"schedule": "0 6 1 1 * UTC", "after": 1798990109.319176, "issue": "acme/app#12", "note": ""}',1.79899011646140742302e+09);
INSERT INTO "fact" VALUES('once','comment 5000000152','{}',1.79899011430322742462e+09);
INSERT INTO "fact" VALUES('once','comment 5000000168','{}',1.79899011487148880959e+09);
INSERT INTO "fact" VALUES('parked','spare','{"code": "key_refused", "message": "The key was refused: The model answered 401", "fingerprint": "e2c00a6f8ef1dcb4", "since": 1798990115.6705616, "until": 1798990175.6705616, "delay": 60}',1.79899011567069935799e+09);
INSERT INTO "fact" VALUES('fleet','suspended','{}',1.79899011648933935165e+09);
CREATE TABLE landings (
	project VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	pull INTEGER, 
	retired BOOLEAN NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (project, number)
);
INSERT INTO "landings" VALUES('acme/app',1,2,1,'{"approver": "writer", "phase": "merged", "turn": 1, "work": {"head": "1827c174b76c47a107ad25f953810e84fa07eba9", "title": "Merged", "text": "Done.", "base_branch": "main", "approver": "writer", "verified": null, "verify_command": null, "attempts": 1, "model": null, "cost_usd": 1.25, "seconds": 0.4452188014984131, "refused_hosts": [], "base_sha": "2b090d2eb9cd943619e2da4ee3034699148054f9"}, "pushed": true, "pull": 2, "pull_open": false, "url": "http://127.0.0.1:46181/acme/app/pull/2", "head": "1827c174b76c47a107ad25f953810e84fa07eba9", "size": [1, 1, 0], "delivered": "1827c174b76c47a107ad25f953810e84fa07eba9", "exact": true, "replaced": null, "base": "main", "base_tip": "2b090d2eb9cd943619e2da4ee3034699148054f9", "fork": "2b090d2eb9cd943619e2da4ee3034699148054f9", "why": null, "since": 1798990111.4084375, "trouble": null, "checks_digest": "0069671269641594", "checks_changed": 1798990111.5287964, "repairs": 0, "requests": [], "heard": [], "to_ask": [], "to_report": false, "queued": null, "merging": "1827c174b76c47a107ad25f953810e84fa07eba9", "merged_at": 1798990111.6563396, "posted": ["1827c174b76c47a107ad25f953810e84fa07eba9", 5000000054, "ff891517ab712a2c"], "retired": true}');
INSERT INTO "landings" VALUES('acme/app',3,4,0,'{"approver": "writer", "phase": "open", "turn": 1, "work": {"head": "5e206d2614fdff6073c0474c21a8effa57cd46f6", "title": "Resolve issue 3", "text": "Added a line to `issue-3.md`.", "base_branch": "main", "approver": "writer", "verified": null, "verify_command": null, "attempts": 1, "model": null, "cost_usd": 0.0, "seconds": 0.6260502338409424, "refused_hosts": [], "base_sha": "d3c9d712d0b67389cb1735d22fbe902d259e8421"}, "pushed": true, "pull": 4, "pull_open": true, "url": "http://127.0.0.1:46181/acme/app/pull/4", "head": "5e206d2614fdff6073c0474c21a8effa57cd46f6", "size": [1, 1, 0], "delivered": "5e206d2614fdff6073c0474c21a8effa57cd46f6", "exact": true, "replaced": null, "base": "main", "base_tip": "d3c9d712d0b67389cb1735d22fbe902d259e8421", "fork": "d3c9d712d0b67389cb1735d22fbe902d259e8421", "why": ["checks_absent", "waiting for check \"ci\", named in checks, to start"], "since": 1798990112.9047706, "trouble": null, "checks_digest": "7e47f6577d4dffee", "checks_changed": 1798990112.8203356, "repairs": 0, "requests": [], "heard": [], "to_ask": [], "to_report": false, "queued": null, "merging": null, "merged_at": null, "posted": ["5e206d2614fdff6073c0474c21a8effa57cd46f6", 5000000103, "7d039b1f4259b933"], "retired": false}');
CREATE TABLE merges (
	project VARCHAR NOT NULL, 
	pull INTEGER NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (project, pull)
);
INSERT INTO "merges" VALUES('acme/app',2,'{"branch": "main", "sha": "d3c9d712d0b67389cb1735d22fbe902d259e8421", "at": 1798990111.6547287, "red_before": [], "broke": []}');
CREATE TABLE mirrored (
	kind VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	document VARCHAR NOT NULL, 
	PRIMARY KEY (kind, project, number)
);
INSERT INTO "mirrored" VALUES('watch','acme/lib',0,'{"name":"acme/lib","id":5000000010,"since":1798990109.0,"url":"http://127.0.0.1:46181/acme/lib","clone_url":"http://127.0.0.1:46181/acme/lib.git","default_branch":"main","private":false,"adopted":false,"released":false,"absent":null,"absent_since":0.0,"synced":true,"read_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","labelled_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","horizon":1798990106.0,"prints":{},"unsettled":{},"comments_since":1798990109.0,"comments_seen":{},"audit_at":1798993306.0}');
INSERT INTO "mirrored" VALUES('voice','acme/app',1,'{"ref":["acme/app",1],"part":"**Done**: merged in #​2.","wanted":true,"comment":5000000041,"shown":"88bdefd1d43d1900d78f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',1,'{"ref":["acme/app",1],"fate":"done","title":"Merged","details":{"ledger":{"events":[1798990111.0,4],"approved_at":1798990109.0,"refusal":["reopened","closing the Issue withdrew its approval"],"closed":true,"labelled_at":1798990109.0,"handled":true,"vouched":true},"created":1798990109.0,"labels":0}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',3,'{"ref":["acme/app",3],"part":"**In review** in #4: waiting for check \"ci\", named in checks, to start.","wanted":true,"comment":5000000090,"shown":"b3367f7c77181f2aa93f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',3,'{"ref":["acme/app",3],"fate":"open","title":"In review","details":{"ledger":{"events":[1798990111.0,1],"approval":{"by":"writer","at":1798990111.0},"approved_at":1798990111.0,"claim":"in_review","showing":1,"labelled_at":1798990111.0,"handled":true,"vouched":true},"created":1798990111.0,"labels":8}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',5,'{"ref":["acme/app",5],"fate":"open","title":"Blocked","details":{"ledger":{"events":[1798990113.0,3],"approval":{"by":"writer","at":1798990113.0},"approved_at":1798990113.0,"showing":2,"labelled_at":1798990113.0,"handled":true,"vouched":true},"created":1798990113.0,"labels":2,"written":[["acme/app",3]],"waiting":true}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',6,'{"ref":["acme/app",6],"fate":"open","title":"Asking","details":{"ledger":{"events":[1798990113.0,1],"approval":{"by":"writer","at":1798990113.0},"approved_at":1798990113.0,"claim":"needs_info","showing":1,"labelled_at":1798990113.0,"handled":true,"vouched":true},"created":1798990113.0,"labels":16}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',6,'{"ref":["acme/app",6],"part":"**Waiting for an answer** to the question below. A writer''s reply resumes the work.","wanted":true,"comment":5000000131,"shown":"88fe470b66899c270876","unsaid":{},"said":["asking-1798990113.601"]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',7,'{"ref":["acme/app",7],"fate":"open","title":"Paused","details":{"ledger":{"events":[1798990113.0,3],"approval":{"by":"writer","at":1798990113.0},"approved_at":1798990113.0,"claim":"in_progress","showing":4,"labelled_at":1798990113.0,"handled":true,"vouched":true},"created":1798990113.0,"labels":4}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',7,'{"ref":["acme/app",7],"part":"**Paused**: writer paused it. `/resume` continues where it left off.","wanted":true,"comment":5000000150,"shown":"61979095b22ae427964f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('watch','acme/app',0,'{"name":"acme/app","id":5000000008,"since":1798990109.0,"url":"http://127.0.0.1:46181/acme/app","clone_url":"http://127.0.0.1:46181/acme/app.git","default_branch":"main","private":false,"adopted":false,"released":false,"absent":null,"absent_since":0.0,"synced":true,"read_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","labelled_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","horizon":1798990106.0,"prints":{},"unsettled":{},"comments_since":1798990109.0,"comments_seen":{"5000000152":1798990113.0,"5000000041":1798990110.0,"5000000090":1798990111.0,"5000000131":1798990113.0,"5000000137":1798990113.0,"5000000150":1798990113.0,"5000000168":1798990114.0,"5000000166":1798990114.0},"audit_at":1798993341.0}');
INSERT INTO "mirrored" VALUES('issue','acme/app',8,'{"ref":["acme/app",8],"fate":"open","title":"Aborted","details":{"ledger":{"events":[1798990114.0,3],"approved_at":1798990114.0,"showing":4,"labelled_at":1798990114.0,"handled":true,"vouched":true},"created":1798990114.0,"labels":32}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',8,'{"ref":["acme/app",8],"part":"**Stopped**: writer aborted it.","wanted":true,"comment":5000000166,"shown":"62456e7e42c87f0e05b2","unsaid":{},"said":["stopped-1798990114.830"]}');
INSERT INTO "mirrored" VALUES('voice','acme/lib',1,'{"ref":["acme/lib",1],"part":"**Waiting**: The key was refused: The model answered 401.","wanted":true,"comment":5000000188,"shown":"4d95887946a12ff23af8","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/lib',1,'{"ref":["acme/lib",1],"fate":"open","title":"Out of credit","details":{"ledger":{"events":[1798990115.0,1],"approval":{"by":"writer","at":1798990115.0},"approved_at":1798990115.0,"showing":1,"labelled_at":1798990115.0,"handled":true,"vouched":true},"created":1798990115.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',9,'{"ref":["acme/app",9],"fate":"open","title":"Running","details":{"ledger":{"events":[1798990115.0,1],"approval":{"by":"writer","at":1798990115.0},"approved_at":1798990115.0,"claim":"in_progress","showing":1,"labelled_at":1798990115.0,"handled":true,"vouched":true},"created":1798990115.0,"labels":4}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',9,'{"ref":["acme/app",9],"part":"**Working on it** on machine local, attempt 1 of 3. `/pause` or `/abort` stops it.","wanted":true,"comment":5000000205,"shown":"6d670cae905f11a0a32e","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',10,'{"ref":["acme/app",10],"fate":"open","title":"Waiting","details":{"ledger":{"events":[1798990116.0,1],"approval":{"by":"writer","at":1798990116.0},"approved_at":1798990116.0,"showing":1,"labelled_at":1798990116.0,"vouched":true},"created":1798990116.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',11,'{"ref":["acme/app",11],"fate":"open","title":"Targeted","details":{"ledger":{"approval":{"by":"","at":1798990116.3606255},"granted":true,"approved_at":1798990116.3606255,"handled":true,"vouched":true},"created":1798990116.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',11,'{"ref":["acme/app",11],"part":"","wanted":true,"comment":5000000215,"shown":"128a1a1c678f0802df5b","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',12,'{"ref":["acme/app",12],"fate":"open","title":"Update dependencies","details":{"ledger":{"events":[1798990116.0,1],"approval":{"by":"","at":1798990116.4598594},"granted":true,"approved_at":1798990116.4598594,"showing":1,"handled":true,"vouched":true},"created":1798990116.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',12,'{"ref":["acme/app",12],"part":"","wanted":true,"comment":5000000221,"shown":"0c6ae3e5f601ef1a3bad","unsaid":{},"said":[]}');
CREATE TABLE run (
	id VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	project_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	turn VARCHAR, 
	activity VARCHAR NOT NULL, 
	workspace VARCHAR NOT NULL, 
	lane INTEGER NOT NULL, 
	level INTEGER NOT NULL, 
	slot VARCHAR NOT NULL, 
	flock VARCHAR NOT NULL, 
	machine VARCHAR NOT NULL, 
	credential VARCHAR NOT NULL, 
	model VARCHAR, 
	effort VARCHAR, 
	waited FLOAT NOT NULL, 
	started FLOAT NOT NULL, 
	"order" JSON, 
	halt VARCHAR, 
	ended FLOAT, 
	outcome VARCHAR, 
	code VARCHAR, 
	message VARCHAR NOT NULL, 
	cost_usd FLOAT NOT NULL, 
	base_branch VARCHAR NOT NULL, 
	base VARCHAR NOT NULL, 
	head VARCHAR, 
	deleted BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "run" VALUES('7125e3232cf5','acme/app',5000000008,1,NULL,'implement','issue-1-7125e3232cf5',2,1,'general','default','local','main',NULL,NULL,1.44048047065734863281e+00,1.79899011044048047066e+09,NULL,NULL,1.79899011088569927216e+09,'done',NULL,'',1.25,'main','2b090d2eb9cd943619e2da4ee3034699148054f9','1827c174b76c47a107ad25f953810e84fa07eba9',0);
INSERT INTO "run" VALUES('6b692cd98b45','acme/app',5000000008,3,NULL,'implement','issue-3-6b692cd98b45',2,1,'general','default','local','main',NULL,NULL,7.5166606903076171875e-01,1.79899011175166606903e+09,NULL,NULL,1.79899011237771630287e+09,'done',NULL,'',0.0,'main','d3c9d712d0b67389cb1735d22fbe902d259e8421','5e206d2614fdff6073c0474c21a8effa57cd46f6',0);
INSERT INTO "run" VALUES('a8da7e858655','acme/app',5000000008,6,NULL,'implement','issue-6-a8da7e858655',2,1,'general','default','local','main',NULL,NULL,3.14243555068969726562e-01,1.79899011331424355507e+09,NULL,NULL,1.79899011359985780716e+09,'question',NULL,'',0.0,'main','d3c9d712d0b67389cb1735d22fbe902d259e8421',NULL,0);
INSERT INTO "run" VALUES('98fb5070e50d','acme/app',5000000008,7,NULL,'implement','issue-7-98fb5070e50d',2,1,'general','default','local','main',NULL,NULL,7.21241235733032226563e-01,1.79899011372124123573e+09,NULL,'pause',1.79899011428088188171e+09,'interrupted',NULL,'writer paused it',0.0,'main','d3c9d712d0b67389cb1735d22fbe902d259e8421','448f8cf35f985e1a91e6db1c226d18cc01665554',0);
INSERT INTO "run" VALUES('37925490f5f1','acme/app',5000000008,8,NULL,'implement','issue-8-37925490f5f1',2,1,'general','default','local','main',NULL,NULL,3.62257480621337890625e-01,1.79899011436225748062e+09,NULL,'abort',1.79899011482783603668e+09,'interrupted',NULL,'writer aborted it',0.0,'main','d3c9d712d0b67389cb1735d22fbe902d259e8421','2b30e6d80e6873c95eb12da813914a5c65ce2eac',0);
INSERT INTO "run" VALUES('172c97f858af','acme/lib',5000000010,1,NULL,'implement','issue-1-172c97f858af',2,1,'general','default','local','spare',NULL,NULL,9.171581268310546875e-02,1.79899011509171581268e+09,NULL,NULL,1.79899011567005515099e+09,'failed','key_refused','The key was refused: The model answered 401.',0.0,'main','2b090d2eb9cd943619e2da4ee3034699148054f9',NULL,0);
INSERT INTO "run" VALUES('77d58080ca02','acme/app',5000000008,0,'turn 090f900c3e56','intake','session-090f900c3e56',1,1,'general','default','local','main',NULL,NULL,1.1690616607666015625e-02,1.79899011574177241325e+09,NULL,NULL,1.79899011598651337624e+09,'done',NULL,'',0.0,'main','d3c9d712d0b67389cb1735d22fbe902d259e8421',NULL,0);
INSERT INTO "run" VALUES('2baa2d1e0b22','acme/app',5000000008,9,NULL,'implement','issue-9-2baa2d1e0b22',2,1,'general','default','local','main',NULL,NULL,1.01736950874328613281e+00,1.79899011601736950874e+09,'{"run": "2baa2d1e0b22", "kind": "work", "workspace": "issue-9-2baa2d1e0b22", "project": "acme/app", "project_id": 5000000008, "issue": "acme/app#9", "branch": "hostler/issue-9", "base_branch": "main", "base": "d3c9d712d0b67389cb1735d22fbe902d259e8421", "start": null, "merge": [], "prompt": "You are working on acme/app#9, in a checkout of acme/app on the branch hostler/issue-9.\nNobody is watching, so finish the work without asking for permission. Follow the repository''s own\nconventions, and keep to what the Issue asks. Do not push or open a pull request: that is done for you,\nwith whatever you leave in the checkout, committed or not.\n\n# Running\n\n\n\n## When you finish\n\nYour final message is read by a program, and then by people.\n- If you changed files, start it with a line `Title: ` and a title for the pull request, in the imperative and under 70 characters. After that line, describe in Markdown what you changed, why, and how you checked it.\n- If you cannot go on without a person''s answer, start it with `Question: ` and ask. You will get the reply in this conversation. Ask only when a wrong guess would waste the work.\n- If nothing needed changing, just report what you found.", "thread": null, "followup": "", "commit_message": "Work on #9", "author": ["Hostler", "hostler@localhost"], "agent": {"credential": "main", "harness": "command", "command": ["bash", "-c", "\nexport LC_ALL=C\nat=${HOSTLER_BASE_URL#http://}\nask() {\n  exec 3<>\"/dev/tcp/${at%:*}/${at##*:}\" || { echo ''hostler-report: {\"failure\": \"network\"}'' >&2; exit 1; }\n  printf ''%s\\r\\n'' ''POST /puppet HTTP/1.0'' \"Host: $at\" \"Content-Length: ${#2}\" \"Answers: $1\" \\\n    \"Key: $HOSTLER_MODEL_KEY\" \"Issue: $HOSTLER_ISSUE\" \"Thread: $HOSTLER_THREAD\" \\\n    \"Model: $HOSTLER_MODEL\" \"Effort: $HOSTLER_EFFORT\" '''' >&3\n  printf %s \"$2\" >&3\n  IFS= read -r -d '''' reply <&3\n  exec 3<&-\n  [[ $reply == ''HTTP/1.1 200''* ]] || exit 1\n  eval \"${reply#*$''\\r\\n\\r\\n''}\"\n}\nrun() {\n  (eval \"$1\") </dev/null >~/.puppet 2>&1\n  output=\n  if [[ -s ~/.puppet ]]; then output=$(tail -c 65536 ~/.puppet); printf ''%s\\n'' \"$output\" >&2; fi\n}\nIFS= read -r -d '''' prompt\nask '''' \"$prompt\"\n"], "key_env": null, "key_file": "/srv/hostler/secrets/model-key", "base_url": "http://127.0.0.1:41125", "env": {}, "model": null, "effort": null, "prices": null}, "environment": {"setup": null, "setup_secrets": [], "verify": null, "sandbox": "auto", "hosts": [], "env": {}, "mounts": [], "services": []}, "timeout": 3600.0, "budget_usd": 20.0}',NULL,NULL,NULL,NULL,'',0.0,'main','d3c9d712d0b67389cb1735d22fbe902d259e8421',NULL,0);
CREATE TABLE session (
	id VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	title VARCHAR NOT NULL, 
	parent INTEGER, 
	subject VARCHAR NOT NULL, 
	stage VARCHAR NOT NULL, 
	updated FLOAT NOT NULL, 
	since FLOAT NOT NULL, 
	error VARCHAR NOT NULL, 
	base_branch VARCHAR NOT NULL, 
	base VARCHAR NOT NULL, 
	thread VARCHAR, 
	harness VARCHAR, 
	home VARCHAR, 
	spent_usd FLOAT NOT NULL, 
	messages JSON NOT NULL, 
	draft JSON NOT NULL, 
	approver VARCHAR, 
	issues JSON NOT NULL, 
	approved INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "session" VALUES('090f900c3e56','acme/app','intake','writer','Let people export',NULL,'','idle',1.79899011598808336258e+09,1.79899011573008179665e+09,'','main','d3c9d712d0b67389cb1735d22fbe902d259e8421','1f32fc75-c705-4d66-a8c9-da5e3a2c8b8e','command','local',0.0,'[{"role": "person", "text": "Let people export"}, {"role": "agent", "text": "Which format?"}]','[]',NULL,'[]',0);
CREATE TABLE task (
	project VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	title VARCHAR NOT NULL, 
	phase VARCHAR NOT NULL, 
	approved_at FLOAT, 
	approver VARCHAR NOT NULL, 
	updated FLOAT NOT NULL, 
	note_code VARCHAR NOT NULL, 
	note VARCHAR NOT NULL, 
	targeted BOOLEAN NOT NULL, 
	source VARCHAR NOT NULL, 
	job VARCHAR, 
	since FLOAT, 
	anyway BOOLEAN NOT NULL, 
	preempt BOOLEAN NOT NULL, 
	now BOOLEAN NOT NULL, 
	flock VARCHAR, 
	machine VARCHAR, 
	tags JSON NOT NULL, 
	normal BOOLEAN NOT NULL, 
	place VARCHAR, 
	claimed BOOLEAN NOT NULL, 
	resuming BOOLEAN NOT NULL, 
	tied BOOLEAN NOT NULL, 
	delivered BOOLEAN NOT NULL, 
	attempts INTEGER NOT NULL, 
	not_before FLOAT NOT NULL, 
	spent_usd FLOAT NOT NULL, 
	workspace VARCHAR, 
	base VARCHAR, 
	head VARCHAR, 
	thread VARCHAR, 
	harness VARCHAR, 
	home VARCHAR, 
	briefed VARCHAR NOT NULL, 
	last_comment INTEGER NOT NULL, 
	followup VARCHAR NOT NULL, 
	merge JSON NOT NULL, 
	PRIMARY KEY (project, number)
);
INSERT INTO "task" VALUES('acme/app',1,'Merged','done',NULL,'writer',1.79899011165825223923e+09,'merged','merged in #2',0,'frontier',NULL,1798990109.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,1,0,0.0,1.25,'issue-1-7125e3232cf5','2b090d2eb9cd943619e2da4ee3034699148054f9','1827c174b76c47a107ad25f953810e84fa07eba9','55718354-2ef5-4018-9df4-9baa00843ce5','command','local','29d65969e61139d3',0,'','[]');
INSERT INTO "task" VALUES('acme/app',3,'In review','landing',1798990111.0,'writer',1.79899011290547037125e+09,'','',0,'frontier',NULL,1798990111.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,1,0,0.0,0.0,'issue-3-6b692cd98b45','d3c9d712d0b67389cb1735d22fbe902d259e8421','5e206d2614fdff6073c0474c21a8effa57cd46f6','30c51d4c-acd3-4cc3-831b-769586015bd8','command','local','7880f33fc5f9490d',0,'','[]');
INSERT INTO "task" VALUES('acme/app',6,'Asking','asking',1798990113.0,'writer',1.79899011360079622269e+09,'question','the agent asked a question',0,'frontier',NULL,1798990113.6004,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-6-a8da7e858655','d3c9d712d0b67389cb1735d22fbe902d259e8421',NULL,'4ba4ab48-50f3-4adf-8a2c-842d9008e0b7','command','local','178d0cbc04a269a4',0,'','[]');
INSERT INTO "task" VALUES('acme/app',7,'Paused','paused',1798990113.0,'writer',1.7989901142814540863e+09,'paused','writer paused it',0,'frontier',NULL,1798990113.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-7-98fb5070e50d','d3c9d712d0b67389cb1735d22fbe902d259e8421','448f8cf35f985e1a91e6db1c226d18cc01665554','085cad6d-918d-45f7-93ac-ad6af266ca76','command','local','d0910dfbd63e51f0',0,'','[]');
INSERT INTO "task" VALUES('acme/app',8,'Aborted','stopped',NULL,'writer',1.7989901148296251297e+09,'aborted','writer aborted it',0,'frontier',NULL,1798990114.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-8-37925490f5f1','d3c9d712d0b67389cb1735d22fbe902d259e8421','2b30e6d80e6873c95eb12da813914a5c65ce2eac','6abe649b-0164-4d0f-8001-102cf23bf7eb','command','local','3c1ca106b122c2b1',0,'','[]');
INSERT INTO "task" VALUES('acme/lib',1,'Out of credit','waiting',1798990115.0,'writer',1.79899011567145037651e+09,'key_refused','The key was refused: The model answered 401',0,'frontier',NULL,1798990115.0,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,'issue-1-172c97f858af','2b090d2eb9cd943619e2da4ee3034699148054f9',NULL,'c10217b7-a266-40eb-a066-669b15371cf9','command','local','6f38dfada3a52859',0,'','[]');
INSERT INTO "task" VALUES('acme/app',9,'Running','running',1798990115.0,'writer',1.79899011619702672958e+09,'','',0,'frontier',NULL,1798990115.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-9-2baa2d1e0b22','d3c9d712d0b67389cb1735d22fbe902d259e8421',NULL,'21b0c62d-a03a-4c4e-9a48-7eb5b63ab742','command','local','e98e8235a44e6154',0,'','[]');
INSERT INTO "task" VALUES('acme/app',11,'Targeted','waiting',1.79899011636062550545e+09,'',1.79899011636138176918e+09,'','',1,'task run',NULL,1.79899011632979488373e+09,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,NULL,NULL,NULL,'',0,'','[]');
INSERT INTO "task" VALUES('acme/app',12,'Update dependencies','waiting',1.79899011645985937119e+09,'',1.79899011646093702316e+09,'','',0,'job deps','deps',1.79899011643768310547e+09,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,NULL,NULL,NULL,'',0,'','[]');
CREATE TABLE token (
	name VARCHAR NOT NULL, 
	digest VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	machine VARCHAR, 
	created FLOAT NOT NULL, 
	created_by VARCHAR NOT NULL, 
	PRIMARY KEY (name), 
	UNIQUE (digest)
);
INSERT INTO "token" VALUES('laptop','7e3f4c792b437dd176595b95d33a8da3b35de9b3951542b12b23dfc484346aeb','person',NULL,1.79899011647287845612e+09,'operator');
CREATE INDEX ix_task_updated ON task (updated);
CREATE INDEX ix_run_ended ON run (ended);
CREATE INDEX ix_run_started ON run (started);
CREATE UNIQUE INDEX one_live_run ON run (project, number) WHERE ended IS NULL AND number > 0;
CREATE INDEX runs_of_issue ON run (project, number, started);
CREATE INDEX ix_landings_retired ON landings (retired);
CREATE INDEX landings_by_pull ON landings (project, pull);
CREATE INDEX ix_session_updated ON session (updated);
COMMIT;

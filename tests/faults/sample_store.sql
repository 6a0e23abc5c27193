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
INSERT INTO "checkout" VALUES('issue-3-db6e74d7a985','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-6-5ec3cf13de78','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-7-f79dd140aa51','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-8-0073c7f4c976','acme/app',5000000008,'["local"]',NULL,1.79911589107799291611e+09);
INSERT INTO "checkout" VALUES('issue-1-1e942eb1cfce','acme/lib',5000000010,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('session-1eea6d23721c','acme/app',5000000008,'["local"]',NULL,1.79911589167544770241e+09);
INSERT INTO "checkout" VALUES('issue-9-3f7168ae951f','acme/app',5000000008,'["local"]',NULL,NULL);
CREATE TABLE fact (
	kind VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value JSON NOT NULL, 
	at FLOAT NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "fact" VALUES('job','deps','{"schedule": "0 6 1 1 * UTC", "after": 1799029488.3562186, "issue": "acme/app#12", "note": ""}',1.79902949199307608604e+09);
INSERT INTO "fact" VALUES('once','command 5000000152 0','{"reason": ""}',1.79902949072029662132e+09);
INSERT INTO "fact" VALUES('once','comment 5000000152','{}',1.79902949072884273529e+09);
INSERT INTO "fact" VALUES('once','command 5000000168 0','{"reason": ""}',1.79902949108485364914e+09);
INSERT INTO "fact" VALUES('once','comment 5000000168','{}',1.79902949111303496361e+09);
INSERT INTO "fact" VALUES('parked','spare','{"code": "key_refused", "message": "The key was refused: The model answered 401", "fingerprint": "10e82715c22603ed", "since": 1799029491.532407, "until": 1799029551.532407, "delay": 60}',1.79902949153254151344e+09);
INSERT INTO "fact" VALUES('fleet','suspended','{}',1.79902949202560400963e+09);
CREATE TABLE landings (
	project VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	pull INTEGER, 
	merged_at FLOAT, 
	retired BOOLEAN NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (project, number)
);
INSERT INTO "landings" VALUES('acme/app',1,2,1.79902948948336052895e+09,1,'{"approver": "writer", "phase": "merged", "turn": 1, "work": {"head": "8ec9bfcf98e75f9dc7cad2c95811142a0c2264ce", "title": "Merged", "text": "Done.", "base_branch": "main", "approver": "writer", "verified": null, "verify_command": null, "attempts": 1, "model": null, "cost_usd": 1.25, "seconds": 0.41617679595947266, "refused_hosts": [], "base_sha": "5268d7431c2d5d93509cc567fa4947e20345f145"}, "pushed": true, "pull": 2, "pull_open": false, "url": "http://127.0.0.1:34205/acme/app/pull/2", "head": "8ec9bfcf98e75f9dc7cad2c95811142a0c2264ce", "size": [1, 1, 0], "delivered": "8ec9bfcf98e75f9dc7cad2c95811142a0c2264ce", "exact": true, "replaced": null, "base": "main", "base_tip": "5268d7431c2d5d93509cc567fa4947e20345f145", "fork": "5268d7431c2d5d93509cc567fa4947e20345f145", "why": null, "since": 1799029489.3392045, "trouble": null, "checks_digest": "b0e62970e01765e0", "checks_changed": 1799029489.4206312, "repairs": 0, "causes": "", "requests": [], "answering": false, "requests_lost": false, "heard": [], "to_ask": [], "to_report": false, "queued": null, "merging": "8ec9bfcf98e75f9dc7cad2c95811142a0c2264ce", "merged_at": 1799029489.4833605, "posted": ["8ec9bfcf98e75f9dc7cad2c95811142a0c2264ce", 5000000054, "a5406fe0e60b68cc"], "retired": true}');
INSERT INTO "landings" VALUES('acme/app',3,4,NULL,0,'{"approver": "writer", "phase": "open", "turn": 1, "work": {"head": "3953b503e948c16c7305ca6c25706e13046f320d", "title": "Resolve issue 3", "text": "Added a line to `issue-3.md`.", "base_branch": "main", "approver": "writer", "verified": null, "verify_command": null, "attempts": 1, "model": null, "cost_usd": 0.0, "seconds": 0.27793145179748535, "refused_hosts": [], "base_sha": "56b526123a76cd41bc430f74608d2294d7e59b18"}, "pushed": true, "pull": 4, "pull_open": true, "url": "http://127.0.0.1:34205/acme/app/pull/4", "head": "3953b503e948c16c7305ca6c25706e13046f320d", "size": [1, 1, 0], "delivered": "3953b503e948c16c7305ca6c25706e13046f320d", "exact": true, "replaced": null, "base": "main", "base_tip": "56b526123a76cd41bc430f74608d2294d7e59b18", "fork": "56b526123a76cd41bc430f74608d2294d7e59b18", "why": ["checks_absent", "waiting for check \"ci\", named in checks, to start"], "since": 1799029490.0063539, "trouble": null, "checks_digest": "aa6935e0822788ca", "checks_changed": 1799029489.9893627, "repairs": 0, "causes": "", "requests": [], "answering": false, "requests_lost": false, "heard": [], "to_ask": [], "to_report": false, "queued": null, "merging": null, "merged_at": null, "posted": ["3953b503e948c16c7305ca6c25706e13046f320d", 5000000103, "42e8dfd04bc35dd5"], "retired": false}');
CREATE TABLE merges (
	project VARCHAR NOT NULL, 
	pull INTEGER NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (project, pull)
);
INSERT INTO "merges" VALUES('acme/app',2,'{"branch": "main", "sha": "56b526123a76cd41bc430f74608d2294d7e59b18", "at": 1799029489.4821002, "red_before": [], "broke": []}');
CREATE TABLE mirrored (
	kind VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	document VARCHAR NOT NULL, 
	PRIMARY KEY (kind, project, number)
);
INSERT INTO "mirrored" VALUES('watch','acme/lib',0,'{"name":"acme/lib","id":5000000010,"since":1799029488.0,"url":"http://127.0.0.1:34205/acme/lib","clone_url":"http://127.0.0.1:34205/acme/lib.git","default_branch":"main","private":false,"has_issues":true,"adopted":false,"released":false,"absent":null,"absent_since":0.0,"synced":true,"read_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","labelled_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","horizon":1799029485.0,"prints":{},"unsettled":{},"comments_since":1799029488.0,"comments_seen":{},"audit_at":1799032685.0}');
INSERT INTO "mirrored" VALUES('voice','acme/app',1,'{"ref":["acme/app",1],"part":"**Done**: merged in #2.","wanted":true,"comment":5000000041,"shown":"cadbd96611e26d0efb2f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',1,'{"ref":["acme/app",1],"fate":"done","title":"Merged","details":{"ledger":{"events":[1799029489.0,4],"approved_at":1799029488.0,"refusal":["reopened","closing the Issue withdrew its approval"],"closed":true,"labelled_at":1799029488.0,"handled":true,"vouched":true},"created":1799029488.0,"labels":0}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',3,'{"ref":["acme/app",3],"part":"**In review** in #4: waiting for check \"ci\", named in checks, to start.","wanted":true,"comment":5000000090,"shown":"b3367f7c77181f2aa93f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',3,'{"ref":["acme/app",3],"fate":"open","title":"In review","details":{"ledger":{"events":[1799029489.0,1],"approval":{"by":"writer","at":1799029489.0},"approved_at":1799029489.0,"claim":"in_review","showing":1,"labelled_at":1799029489.0,"handled":true,"vouched":true},"created":1799029489.0,"labels":8}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',5,'{"ref":["acme/app",5],"fate":"open","title":"Blocked","details":{"ledger":{"events":[1799029490.0,3],"approval":{"by":"writer","at":1799029490.0},"approved_at":1799029490.0,"showing":2,"labelled_at":1799029490.0,"handled":true,"vouched":true},"created":1799029490.0,"labels":2,"written":[["acme/app",3]],"waiting":true}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',6,'{"ref":["acme/app",6],"fate":"open","title":"Asking","details":{"ledger":{"events":[1799029490.0,2],"approval":{"by":"writer","at":1799029490.0},"approved_at":1799029490.0,"claim":"needs_info","showing":4,"labelled_at":1799029490.0,"handled":true,"vouched":true},"created":1799029490.0,"labels":16}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',6,'{"ref":["acme/app",6],"part":"**Waiting for an answer** to the question below. A writer''s reply resumes the work.","wanted":true,"comment":5000000131,"shown":"88fe470b66899c270876","unsaid":{},"said":["asking-1799029490.346"]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',7,'{"ref":["acme/app",7],"fate":"open","title":"Paused","details":{"ledger":{"events":[1799029490.0,3],"approval":{"by":"writer","at":1799029490.0},"approved_at":1799029490.0,"claim":"in_progress","showing":4,"labelled_at":1799029490.0,"handled":true,"vouched":true},"created":1799029490.0,"labels":4}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',7,'{"ref":["acme/app",7],"part":"**Paused**: writer paused it. `/resume` continues where it left off.\n<!-- hostler:paused -->","wanted":true,"comment":5000000150,"shown":"b0252fcabd94f909cc53","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('watch','acme/app',0,'{"name":"acme/app","id":5000000008,"since":1799029488.0,"url":"http://127.0.0.1:34205/acme/app","clone_url":"http://127.0.0.1:34205/acme/app.git","default_branch":"main","private":false,"has_issues":true,"adopted":false,"released":false,"absent":null,"absent_since":0.0,"synced":true,"read_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","labelled_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","horizon":1799029485.0,"prints":{},"unsettled":{},"comments_since":1799029488.0,"comments_seen":{"5000000152":1799029490.0,"5000000041":1799029488.0,"5000000090":1799029489.0,"5000000131":1799029490.0,"5000000137":1799029490.0,"5000000150":1799029490.0,"5000000168":1799029490.0,"5000000166":1799029490.0},"audit_at":1799032720.0}');
INSERT INTO "mirrored" VALUES('issue','acme/app',8,'{"ref":["acme/app",8],"fate":"open","title":"Aborted","details":{"ledger":{"events":[1799029490.0,3],"approved_at":1799029490.0,"showing":4,"labelled_at":1799029490.0,"handled":true,"vouched":true},"created":1799029490.0,"labels":32}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',8,'{"ref":["acme/app",8],"part":"**Stopped**: writer aborted it.","wanted":true,"comment":5000000166,"shown":"62456e7e42c87f0e05b2","unsaid":{},"said":["stopped-1799029491.078"]}');
INSERT INTO "mirrored" VALUES('voice','acme/lib',1,'{"ref":["acme/lib",1],"part":"**Waiting**: The key was refused: The model answered 401.","wanted":true,"comment":5000000188,"shown":"4d95887946a12ff23af8","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/lib',1,'{"ref":["acme/lib",1],"fate":"open","title":"Out of credit","details":{"ledger":{"events":[1799029491.0,1],"approval":{"by":"writer","at":1799029491.0},"approved_at":1799029491.0,"showing":1,"labelled_at":1799029491.0,"handled":true,"vouched":true},"created":1799029491.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',9,'{"ref":["acme/app",9],"fate":"open","title":"Running","details":{"ledger":{"events":[1799029491.0,1],"approval":{"by":"writer","at":1799029491.0},"approved_at":1799029491.0,"claim":"in_progress","showing":1,"labelled_at":1799029491.0,"handled":true,"vouched":true},"created":1799029491.0,"labels":4}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',9,'{"ref":["acme/app",9],"part":"**Working on it** on machine local, attempt 1 of 3. `/pause` or `/abort` stops it.","wanted":true,"comment":5000000205,"shown":"6d670cae905f11a0a32e","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',10,'{"ref":["acme/app",10],"fate":"open","title":"Waiting","details":{"ledger":{"events":[1799029491.0,1],"approval":{"by":"writer","at":1799029491.0},"approved_at":1799029491.0,"showing":1,"labelled_at":1799029491.0,"vouched":true},"created":1799029491.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',11,'{"ref":["acme/app",11],"fate":"open","title":"Targeted","details":{"ledger":{"approval":{"by":"","at":1799029491.9299688},"granted":true,"approved_at":1799029491.9299688,"handled":true,"vouched":true},"created":1799029491.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',11,'{"ref":["acme/app",11],"part":"","wanted":true,"comment":5000000215,"shown":"b37a4afefb93b4d4e0a2","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',12,'{"ref":["acme/app",12],"fate":"open","title":"Update dependencies","details":{"ledger":{"approval":{"by":"","at":1799029491.991186},"granted":true,"approved_at":1799029491.991186,"handled":true,"vouched":true},"created":1799029491.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',12,'{"ref":["acme/app",12],"part":"","wanted":true,"comment":5000000221,"shown":"d690babfa14668b31c3c","unsaid":{},"said":[]}');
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
INSERT INTO "run" VALUES('12bb511bec3f','acme/app',5000000008,1,NULL,'implement','issue-1-12bb511bec3f',2,1,'general','default','local','main',NULL,NULL,7.09628343582153320313e-01,1.79902948870962834358e+09,NULL,NULL,1.79902948912580513954e+09,'done',NULL,'',1.25,'main','5268d7431c2d5d93509cc567fa4947e20345f145','8ec9bfcf98e75f9dc7cad2c95811142a0c2264ce',0);
INSERT INTO "run" VALUES('db6e74d7a985','acme/app',5000000008,3,NULL,'implement','issue-3-db6e74d7a985',2,1,'general','default','local','main',NULL,NULL,5.36453008651733398438e-01,1.79902948953645300865e+09,NULL,NULL,1.79902948981438446045e+09,'done',NULL,'',0.0,'main','56b526123a76cd41bc430f74608d2294d7e59b18','3953b503e948c16c7305ca6c25706e13046f320d',0);
INSERT INTO "run" VALUES('5ec3cf13de78','acme/app',5000000008,6,NULL,'implement','issue-6-5ec3cf13de78',2,1,'general','default','local','main',NULL,NULL,1.8565845489501953125e-01,1.7990294901856584549e+09,NULL,NULL,1.79902949034469819069e+09,'question',NULL,'',0.0,'main','56b526123a76cd41bc430f74608d2294d7e59b18',NULL,0);
INSERT INTO "run" VALUES('f79dd140aa51','acme/app',5000000008,7,NULL,'implement','issue-7-f79dd140aa51',2,1,'general','default','local','main',NULL,NULL,4.11415815353393554688e-01,1.79902949041141581535e+09,NULL,'pause',1.79902949071258592606e+09,'interrupted',NULL,'writer paused it',0.0,'main','56b526123a76cd41bc430f74608d2294d7e59b18','2fdf77babd9d4ee2c08115f6317325f753ef31b8',0);
INSERT INTO "run" VALUES('0073c7f4c976','acme/app',5000000008,8,NULL,'implement','issue-8-0073c7f4c976',2,1,'general','default','local','main',NULL,NULL,7.75141477584838867188e-01,1.79902949077514147758e+09,NULL,'abort',1.79902949106734871864e+09,'interrupted',NULL,'writer aborted it',0.0,'main','56b526123a76cd41bc430f74608d2294d7e59b18','cf362781aa00a0511f184710c486d4cfa422a0c2',0);
INSERT INTO "run" VALUES('1e942eb1cfce','acme/lib',5000000010,1,NULL,'implement','issue-1-1e942eb1cfce',2,1,'general','default','local','spare',NULL,NULL,2.42249965667724609375e-01,1799029491.24225,NULL,NULL,1.79902949153195571899e+09,'failed','key_refused','The key was refused: The model answered 401.',0.0,'main','5268d7431c2d5d93509cc567fa4947e20345f145',NULL,0);
INSERT INTO "run" VALUES('eeea3a5d08e9','acme/app',5000000008,0,'turn 1eea6d23721c','intake','session-1eea6d23721c',1,1,'general','default','local','main',NULL,NULL,6.2010288238525390625e-03,1.7990294915723593235e+09,NULL,NULL,1.79902949167409873009e+09,'done',NULL,'',0.0,'main','56b526123a76cd41bc430f74608d2294d7e59b18',NULL,0);
INSERT INTO "run" VALUES('3f7168ae951f','acme/app',5000000008,9,NULL,'implement','issue-9-3f7168ae951f',2,1,'general','default','local','main',NULL,NULL,6.95074319839477539063e-01,1.79902949169507431984e+09,'{"run": "3f7168ae951f", "kind": "work", "workspace": "issue-9-3f7168ae951f", "project": "acme/app", "project_id": 5000000008, "issue": "acme/app#9", "branch": "hostler/issue-9", "base_branch": "main", "base": "56b526123a76cd41bc430f74608d2294d7e59b18", "start": null, "merge": [], "prompt": "You are working on acme/app#9, in a checkout of acme/app on the branch hostler/issue-9.\nNobody is watching, so finish the work without asking for permission. Follow the repository''s own\nconventions, and keep to what the Issue asks. Do not push or open a pull request: that is done for you,\nwith whatever you leave in the checkout, committed or not.\n\n# Running\n\n\n\n## When you finish\n\nYour final message is read by a program, and then by people.\n- If you changed files, start it with a line `Title: ` and a title for the pull request, in the imperative and under 70 characters. After that line, describe in Markdown what you changed, why, and how you checked it.\n- If you cannot go on without a person''s answer, start it with `Question: ` and ask. You will get the reply in this conversation. Ask only when a wrong guess would waste the work.\n- If nothing needed changing, just report what you found.", "thread": null, "followup": "", "commit_message": "Running", "author": ["Hostler", "hostler@localhost"], "agent": {"credential": "main", "harness": "command", "command": ["bash", "-c", "\nexport LC_ALL=C\nat=${HOSTLER_BASE_URL#http://}\nask() {\n  exec 3<>\"/dev/tcp/${at%:*}/${at##*:}\" || { echo ''hostler-report: {\"failure\": \"network\"}'' >&2; exit 1; }\n  printf ''%s\\r\\n'' ''POST /puppet HTTP/1.0'' \"Host: $at\" \"Content-Length: ${#2}\" \"Answers: $1\" \\\n    \"Key: $HOSTLER_MODEL_KEY\" \"Issue: $HOSTLER_ISSUE\" \"Thread: $HOSTLER_THREAD\" \\\n    \"Model: $HOSTLER_MODEL\" \"Effort: $HOSTLER_EFFORT\" '''' >&3\n  printf %s \"$2\" >&3\n  IFS= read -r -d '''' reply <&3\n  exec 3<&-\n  [[ $reply == ''HTTP/1.1 200''* ]] || exit 1\n  eval \"${reply#*$''\\r\\n\\r\\n''}\"\n}\nrun() {\n  (eval \"$1\") </dev/null >~/.puppet 2>&1\n  output=\n  if [[ -s ~/.puppet ]]; then output=$(tail -c 65536 ~/.puppet); printf ''%s\\n'' \"$output\" >&2; fi\n}\nIFS= read -r -d '''' prompt\nask '''' \"$prompt\"\n"], "key_env": null, "key_file": "/srv/hostler/secrets/model-key", "base_url": "http://127.0.0.1:45709", "env": {}, "model": null, "effort": null, "prices": null}, "environment": {"setup": null, "setup_secrets": [], "verify": null, "sandbox": "auto", "hosts": [], "env": {}, "mounts": [], "services": []}, "timeout": 3600.0, "budget_usd": 20.0}',NULL,NULL,NULL,NULL,'',0.0,'main','56b526123a76cd41bc430f74608d2294d7e59b18',NULL,0);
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
INSERT INTO "session" VALUES('1eea6d23721c','acme/app','intake','writer','Let people export',NULL,'','idle',1.79902949167559885979e+09,1.79902949156615829468e+09,'','main','56b526123a76cd41bc430f74608d2294d7e59b18','3bbf1f30-bf29-4eb9-a73d-f038de3f87c7','command','local',0.0,'[{"role": "person", "text": "Let people export"}, {"role": "agent", "text": "Which format?"}]','[]',NULL,'[]',0);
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
INSERT INTO "task" VALUES('acme/app',1,'Merged','done',NULL,'writer',1.79902948948447775841e+09,'merged','merged in #2',0,'frontier',NULL,1799029488.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,1,0,0.0,1.25,'issue-1-12bb511bec3f','5268d7431c2d5d93509cc567fa4947e20345f145','8ec9bfcf98e75f9dc7cad2c95811142a0c2264ce','b303b83c-806c-4411-abdb-b43604696f67','command','local','29d65969e61139d3',0,'','[]');
INSERT INTO "task" VALUES('acme/app',3,'In review','landing',1799029489.0,'writer',1.7990294900071015358e+09,'','',0,'frontier',NULL,1799029489.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,1,0,0.0,0.0,'issue-3-db6e74d7a985','56b526123a76cd41bc430f74608d2294d7e59b18','3953b503e948c16c7305ca6c25706e13046f320d','1e29d505-d919-4406-b3a4-6d6aac56f42a','command','local','7880f33fc5f9490d',0,'','[]');
INSERT INTO "task" VALUES('acme/app',6,'Asking','asking',1799029490.0,'writer',1.79902949034563922882e+09,'question','the agent asked a question',0,'frontier',NULL,1.79902949034522533417e+09,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-6-5ec3cf13de78','56b526123a76cd41bc430f74608d2294d7e59b18',NULL,'81bca253-dfd6-4753-9358-5537bf53fef5','command','local','178d0cbc04a269a4',0,'','[]');
INSERT INTO "task" VALUES('acme/app',7,'Paused','paused',1799029490.0,'writer',1.79902949071316742897e+09,'paused','writer paused it',0,'frontier',NULL,1799029490.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-7-f79dd140aa51','56b526123a76cd41bc430f74608d2294d7e59b18','2fdf77babd9d4ee2c08115f6317325f753ef31b8','4353f4b9-485e-4419-b14b-6c6debf413b8','command','local','d0910dfbd63e51f0',0,'','[]');
INSERT INTO "task" VALUES('acme/app',8,'Aborted','stopped',NULL,'writer',1.79902949107816386223e+09,'aborted','writer aborted it',0,'frontier',NULL,1799029490.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-8-0073c7f4c976','56b526123a76cd41bc430f74608d2294d7e59b18','cf362781aa00a0511f184710c486d4cfa422a0c2','b69246d3-08b0-44ba-9034-f7e6048dde9e','command','local','3c1ca106b122c2b1',0,'','[]');
INSERT INTO "task" VALUES('acme/lib',1,'Out of credit','waiting',1799029491.0,'writer',1.79902949153329467773e+09,'key_refused','The key was refused: The model answered 401',0,'frontier',NULL,1799029491.0,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,'issue-1-1e942eb1cfce','5268d7431c2d5d93509cc567fa4947e20345f145',NULL,'b2147962-b6f1-4ea7-9185-98ccbd1e6cde','command','local','6f38dfada3a52859',0,'','[]');
INSERT INTO "task" VALUES('acme/app',9,'Running','running',1799029491.0,'writer',1.79902949183058309555e+09,'','',0,'frontier',NULL,1799029491.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-9-3f7168ae951f','56b526123a76cd41bc430f74608d2294d7e59b18',NULL,'76e4d337-c0af-47ce-8006-15b077979029','command','local','e98e8235a44e6154',0,'','[]');
INSERT INTO "task" VALUES('acme/app',11,'Targeted','waiting',1.79902949192996883392e+09,'',1.79902949193050551414e+09,'','',1,'task run',NULL,1.79902949192567253113e+09,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,NULL,NULL,NULL,'',0,'','[]');
INSERT INTO "task" VALUES('acme/app',12,'Update dependencies','waiting',1.79902949199118590355e+09,'',1.79902949199222230911e+09,'','',0,'job deps','deps',1.79902949198107099533e+09,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,NULL,NULL,NULL,'',0,'','[]');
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
INSERT INTO "token" VALUES('laptop','67110c94d5cb898875b0ec1e1da0e2ce9a2f90309c9dadc4530e32b877ef4c27','person',NULL,1.79902949200520157814e+09,'operator');
CREATE INDEX ix_task_updated ON task (updated);
CREATE INDEX ix_run_ended ON run (ended);
CREATE INDEX ix_run_started ON run (started);
CREATE UNIQUE INDEX one_live_run ON run (project, number) WHERE ended IS NULL AND number > 0;
CREATE INDEX runs_of_issue ON run (project, number, started);
CREATE INDEX ix_landings_retired ON landings (retired);
CREATE INDEX landings_by_pull ON landings (project, pull);
CREATE INDEX ix_landings_merged_at ON landings (merged_at);
CREATE INDEX ix_session_updated ON session (updated);
COMMIT;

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
INSERT INTO "checkout" VALUES('issue-3-7948889ea687','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-6-3ffef649b373','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-7-4c052a87f0d4','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-8-4f08716fe8d5','acme/app',5000000008,'["local"]',NULL,1.79907821972662734985e+09);
INSERT INTO "checkout" VALUES('issue-1-2f1c6fec62f1','acme/lib',5000000010,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('session-a3716c8d3955','acme/app',5000000008,'["local"]',NULL,1.7990782206063876152e+09);
INSERT INTO "checkout" VALUES('issue-9-7f2d8d4de4a6','acme/app',5000000008,'["local"]',NULL,NULL);
CREATE TABLE fact (
	kind VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value JSON NOT NULL, 
	at FLOAT NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "fact" VALUES('job','deps','{"schedule": "0 6 1 1 * UTC", "after": 1798991814.4749224, "issue": "acme/app#12", "note": ""}',1.79899182105647683144e+09);
INSERT INTO "fact" VALUES('once','command 5000000152 0','{"reason": ""}',1.79899181907149338722e+09);
INSERT INTO "fact" VALUES('once','comment 5000000152','{}',1.79899181909077358246e+09);
INSERT INTO "fact" VALUES('once','command 5000000168 0','{"reason": ""}',1.79899181973037314415e+09);
INSERT INTO "fact" VALUES('once','comment 5000000168','{}',1.79899181974950218201e+09);
INSERT INTO "fact" VALUES('parked','spare','{"code": "key_refused", "message": "The key was refused: The model answered 401", "fingerprint": "4d5e54e602770e53", "since": 1798991820.3495018, "until": 1798991880.3495018, "delay": 60}',1.79899182034964370728e+09);
INSERT INTO "fact" VALUES('fleet','suspended','{}',1.79899182110462975502e+09);
CREATE TABLE landings (
	project VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	pull INTEGER, 
	merged_at FLOAT, 
	retired BOOLEAN NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (project, number)
);
INSERT INTO "landings" VALUES('acme/app',1,2,1.79899181662315607071e+09,1,'{"approver": "writer", "phase": "merged", "turn": 1, "work": {"head": "7b31193644d36c508c48c9e64a123aee562089a2", "title": "Merged", "text": "Done.", "base_branch": "main", "approver": "writer", "verified": null, "verify_command": null, "attempts": 1, "model": null, "cost_usd": 1.25, "seconds": 0.4877803325653076, "refused_hosts": [], "base_sha": "c77e6d60264f3826b979f0f5e1d06fc892539d95"}, "pushed": true, "pull": 2, "pull_open": false, "url": "http://127.0.0.1:36767/acme/app/pull/2", "head": "7b31193644d36c508c48c9e64a123aee562089a2", "size": [1, 1, 0], "delivered": "7b31193644d36c508c48c9e64a123aee562089a2", "exact": true, "replaced": null, "base": "main", "base_tip": "c77e6d60264f3826b979f0f5e1d06fc892539d95", "fork": "c77e6d60264f3826b979f0f5e1d06fc892539d95", "why": null, "since": 1798991816.201923, "trouble": null, "checks_digest": "0857d3af3505b508", "checks_changed": 1798991816.4259925, "repairs": 0, "causes": "", "requests": [], "heard": [], "to_ask": [], "to_report": false, "queued": null, "merging": "7b31193644d36c508c48c9e64a123aee562089a2", "merged_at": 1798991816.623156, "posted": ["7b31193644d36c508c48c9e64a123aee562089a2", 5000000054, "a5406fe0e60b68cc"], "retired": true}');
INSERT INTO "landings" VALUES('acme/app',3,4,NULL,0,'{"approver": "writer", "phase": "open", "turn": 1, "work": {"head": "d90e3ca72782e4bbc527debd34ac3f4163221031", "title": "Resolve issue 3", "text": "Added a line to `issue-3.md`.", "base_branch": "main", "approver": "writer", "verified": null, "verify_command": null, "attempts": 1, "model": null, "cost_usd": 0.0, "seconds": 0.5993342399597168, "refused_hosts": [], "base_sha": "8ee11c1af5b55435cd069ed439686e9cdef93cb2"}, "pushed": true, "pull": 4, "pull_open": true, "url": "http://127.0.0.1:36767/acme/app/pull/4", "head": "d90e3ca72782e4bbc527debd34ac3f4163221031", "size": [1, 1, 0], "delivered": "d90e3ca72782e4bbc527debd34ac3f4163221031", "exact": true, "replaced": null, "base": "main", "base_tip": "8ee11c1af5b55435cd069ed439686e9cdef93cb2", "fork": "8ee11c1af5b55435cd069ed439686e9cdef93cb2", "why": ["checks_absent", "waiting for check \"ci\", named in checks, to start"], "since": 1798991817.684618, "trouble": null, "checks_digest": "f15685948159cbd0", "checks_changed": 1798991817.63952, "repairs": 0, "causes": "", "requests": [], "heard": [], "to_ask": [], "to_report": false, "queued": null, "merging": null, "merged_at": null, "posted": ["d90e3ca72782e4bbc527debd34ac3f4163221031", 5000000103, "c505e13b46080c57"], "retired": false}');
CREATE TABLE merges (
	project VARCHAR NOT NULL, 
	pull INTEGER NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (project, pull)
);
INSERT INTO "merges" VALUES('acme/app',2,'{"branch": "main", "sha": "8ee11c1af5b55435cd069ed439686e9cdef93cb2", "at": 1798991816.6219468, "red_before": [], "broke": []}');
CREATE TABLE mirrored (
	kind VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	document VARCHAR NOT NULL, 
	PRIMARY KEY (kind, project, number)
);
INSERT INTO "mirrored" VALUES('watch','acme/lib',0,'{"name":"acme/lib","id":5000000010,"since":1798991814.0,"url":"http://127.0.0.1:36767/acme/lib","clone_url":"http://127.0.0.1:36767/acme/lib.git","default_branch":"main","private":false,"has_issues":true,"adopted":false,"released":false,"absent":null,"absent_since":0.0,"synced":true,"read_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","labelled_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","horizon":1798991811.0,"prints":{},"unsettled":{},"comments_since":1798991814.0,"comments_seen":{},"audit_at":1798995011.0}');
INSERT INTO "mirrored" VALUES('voice','acme/app',1,'{"ref":["acme/app",1],"part":"**Done**: merged in #2.","wanted":true,"comment":5000000041,"shown":"cadbd96611e26d0efb2f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',1,'{"ref":["acme/app",1],"fate":"done","title":"Merged","details":{"ledger":{"events":[1798991816.0,4],"approved_at":1798991814.0,"refusal":["reopened","closing the Issue withdrew its approval"],"closed":true,"labelled_at":1798991814.0,"handled":true,"vouched":true},"created":1798991814.0,"labels":0}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',3,'{"ref":["acme/app",3],"part":"**In review** in #4: waiting for check \"ci\", named in checks, to start.","wanted":true,"comment":5000000090,"shown":"b3367f7c77181f2aa93f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',3,'{"ref":["acme/app",3],"fate":"open","title":"In review","details":{"ledger":{"events":[1798991816.0,1],"approval":{"by":"writer","at":1798991816.0},"approved_at":1798991816.0,"claim":"in_review","showing":1,"labelled_at":1798991816.0,"handled":true,"vouched":true},"created":1798991816.0,"labels":8}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',5,'{"ref":["acme/app",5],"fate":"open","title":"Blocked","details":{"ledger":{"events":[1798991817.0,3],"approval":{"by":"writer","at":1798991817.0},"approved_at":1798991817.0,"showing":2,"labelled_at":1798991817.0,"handled":true,"vouched":true},"created":1798991817.0,"labels":2,"written":[["acme/app",3]],"waiting":true}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',6,'{"ref":["acme/app",6],"fate":"open","title":"Asking","details":{"ledger":{"events":[1798991817.0,1],"approval":{"by":"writer","at":1798991817.0},"approved_at":1798991817.0,"claim":"needs_info","showing":1,"labelled_at":1798991817.0,"handled":true,"vouched":true},"created":1798991817.0,"labels":16}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',6,'{"ref":["acme/app",6],"part":"**Waiting for an answer** to the question below. A writer''s reply resumes the work.","wanted":true,"comment":5000000131,"shown":"88fe470b66899c270876","unsaid":{},"said":["asking-1798991818.326"]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',7,'{"ref":["acme/app",7],"fate":"open","title":"Paused","details":{"ledger":{"events":[1798991818.0,3],"approval":{"by":"writer","at":1798991818.0},"approved_at":1798991818.0,"claim":"in_progress","showing":4,"labelled_at":1798991818.0,"handled":true,"vouched":true},"created":1798991818.0,"labels":4}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',7,'{"ref":["acme/app",7],"part":"**Paused**: writer paused it. `/resume` continues where it left off.","wanted":true,"comment":5000000150,"shown":"61979095b22ae427964f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('watch','acme/app',0,'{"name":"acme/app","id":5000000008,"since":1798991814.0,"url":"http://127.0.0.1:36767/acme/app","clone_url":"http://127.0.0.1:36767/acme/app.git","default_branch":"main","private":false,"has_issues":true,"adopted":false,"released":false,"absent":null,"absent_since":0.0,"synced":true,"read_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","labelled_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","horizon":1798991811.0,"prints":{},"unsettled":{},"comments_since":1798991814.0,"comments_seen":{"5000000152":1798991818.0,"5000000041":1798991815.0,"5000000090":1798991816.0,"5000000131":1798991817.0,"5000000137":1798991818.0,"5000000150":1798991818.0,"5000000168":1798991819.0,"5000000166":1798991819.0},"audit_at":1798995046.0}');
INSERT INTO "mirrored" VALUES('issue','acme/app',8,'{"ref":["acme/app",8],"fate":"open","title":"Aborted","details":{"ledger":{"events":[1798991819.0,3],"approved_at":1798991819.0,"showing":4,"labelled_at":1798991819.0,"handled":true,"vouched":true},"created":1798991819.0,"labels":32}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',8,'{"ref":["acme/app",8],"part":"**Stopped**: writer aborted it.","wanted":true,"comment":5000000166,"shown":"62456e7e42c87f0e05b2","unsaid":{},"said":["stopped-1798991819.727"]}');
INSERT INTO "mirrored" VALUES('voice','acme/lib',1,'{"ref":["acme/lib",1],"part":"**Waiting**: The key was refused: The model answered 401.","wanted":true,"comment":5000000188,"shown":"4d95887946a12ff23af8","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/lib',1,'{"ref":["acme/lib",1],"fate":"open","title":"Out of credit","details":{"ledger":{"events":[1798991819.0,1],"approval":{"by":"writer","at":1798991819.0},"approved_at":1798991819.0,"showing":1,"labelled_at":1798991819.0,"handled":true,"vouched":true},"created":1798991819.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',9,'{"ref":["acme/app",9],"fate":"open","title":"Running","details":{"ledger":{"events":[1798991820.0,1],"approval":{"by":"writer","at":1798991820.0},"approved_at":1798991820.0,"claim":"in_progress","showing":1,"labelled_at":1798991820.0,"handled":true,"vouched":true},"created":1798991820.0,"labels":4}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',9,'{"ref":["acme/app",9],"part":"**Working on it** on machine local, attempt 1 of 3. `/pause` or `/abort` stops it.","wanted":true,"comment":5000000205,"shown":"6d670cae905f11a0a32e","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',10,'{"ref":["acme/app",10],"fate":"open","title":"Waiting","details":{"ledger":{"events":[1798991820.0,1],"approval":{"by":"writer","at":1798991820.0},"approved_at":1798991820.0,"showing":1,"labelled_at":1798991820.0,"vouched":true},"created":1798991820.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',11,'{"ref":["acme/app",11],"fate":"open","title":"Targeted","details":{"ledger":{"approval":{"by":"","at":1798991820.934379},"granted":true,"approved_at":1798991820.934379,"handled":true,"vouched":true},"created":1798991820.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',11,'{"ref":["acme/app",11],"part":"","wanted":true,"comment":5000000215,"shown":"31771576716a94fef0ca","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',12,'{"ref":["acme/app",12],"fate":"open","title":"Update dependencies","details":{"ledger":{"approval":{"by":"","at":1798991821.0552967},"granted":true,"approved_at":1798991821.0552967,"handled":true,"vouched":true},"created":1798991820.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',12,'{"ref":["acme/app",12],"part":"","wanted":true,"comment":5000000221,"shown":"ce60b15079f7015c3a44","unsaid":{},"said":[]}');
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
INSERT INTO "run" VALUES('7a931f8dc573','acme/app',5000000008,1,NULL,'implement','issue-1-7a931f8dc573',2,1,'general','default','local','main',NULL,NULL,1.28859591484069824219e+00,1.79899181528859591484e+09,NULL,NULL,1.79899181577637624741e+09,'done',NULL,'',1.25,'main','c77e6d60264f3826b979f0f5e1d06fc892539d95','7b31193644d36c508c48c9e64a123aee562089a2',0);
INSERT INTO "run" VALUES('7948889ea687','acme/app',5000000008,3,NULL,'implement','issue-3-7948889ea687',2,1,'general','default','local','main',NULL,NULL,7.7489376068115234375e-01,1.79899181677489376068e+09,NULL,NULL,1.79899181737422800064e+09,'done',NULL,'',0.0,'main','8ee11c1af5b55435cd069ed439686e9cdef93cb2','d90e3ca72782e4bbc527debd34ac3f4163221031',0);
INSERT INTO "run" VALUES('3ffef649b373','acme/app',5000000008,6,NULL,'implement','issue-6-3ffef649b373',2,1,'general','default','local','main',NULL,NULL,9.17324304580688476562e-01,1.79899181791732430458e+09,NULL,NULL,1.79899181832533955574e+09,'question',NULL,'',0.0,'main','8ee11c1af5b55435cd069ed439686e9cdef93cb2',NULL,0);
INSERT INTO "run" VALUES('4c052a87f0d4','acme/app',5000000008,7,NULL,'implement','issue-7-4c052a87f0d4',2,1,'general','default','local','main',NULL,NULL,4.71845865249633789063e-01,1.79899181847184586525e+09,NULL,'pause',1798991819.05639,'interrupted',NULL,'writer paused it',0.0,'main','8ee11c1af5b55435cd069ed439686e9cdef93cb2','82ba25240c28214026b3137fd2b7d78fa18b3c84',0);
INSERT INTO "run" VALUES('4f08716fe8d5','acme/app',5000000008,8,NULL,'implement','issue-8-4f08716fe8d5',2,1,'general','default','local','main',NULL,NULL,1.82437419891357421875e-01,1.79899181918243741989e+09,NULL,'abort',1.79899181972496080399e+09,'interrupted',NULL,'writer aborted it',0.0,'main','8ee11c1af5b55435cd069ed439686e9cdef93cb2','a643f577a9403b573c244ca32134ccbb7473bfb6',0);
INSERT INTO "run" VALUES('2f1c6fec62f1','acme/lib',5000000010,1,NULL,'implement','issue-1-2f1c6fec62f1',2,1,'general','default','local','spare',NULL,NULL,8.98824453353881835937e-01,1.79899181989882445335e+09,NULL,NULL,1.79899182034900188446e+09,'failed','key_refused','The key was refused: The model answered 401.',0.0,'main','c77e6d60264f3826b979f0f5e1d06fc892539d95',NULL,0);
INSERT INTO "run" VALUES('efd501866b80','acme/app',5000000008,0,'turn a3716c8d3955','intake','session-a3716c8d3955',1,1,'general','default','local','main',NULL,NULL,1.710224151611328125e-02,1.79899182043694448471e+09,NULL,NULL,1.79899182060501289368e+09,'done',NULL,'',0.0,'main','8ee11c1af5b55435cd069ed439686e9cdef93cb2',NULL,0);
INSERT INTO "run" VALUES('7f2d8d4de4a6','acme/app',5000000008,9,NULL,'implement','issue-9-7f2d8d4de4a6',2,1,'general','default','local','main',NULL,NULL,6.36259794235229492188e-01,1.79899182063625979424e+09,'{"run": "7f2d8d4de4a6", "kind": "work", "workspace": "issue-9-7f2d8d4de4a6", "project": "acme/app", "project_id": 5000000008, "issue": "acme/app#9", "branch": "hostler/issue-9", "base_branch": "main", "base": "8ee11c1af5b55435cd069ed439686e9cdef93cb2", "start": null, "merge": [], "prompt": "You are working on acme/app#9, in a checkout of acme/app on the branch hostler/issue-9.\nNobody is watching, so finish the work without asking for permission. Follow the repository''s own\nconventions, and keep to what the Issue asks. Do not push or open a pull request: that is done for you,\nwith whatever you leave in the checkout, committed or not.\n\n# Running\n\n\n\n## When you finish\n\nYour final message is read by a program, and then by people.\n- If you changed files, start it with a line `Title: ` and a title for the pull request, in the imperative and under 70 characters. After that line, describe in Markdown what you changed, why, and how you checked it.\n- If you cannot go on without a person''s answer, start it with `Question: ` and ask. You will get the reply in this conversation. Ask only when a wrong guess would waste the work.\n- If nothing needed changing, just report what you found.", "thread": null, "followup": "", "commit_message": "Running", "author": ["Hostler", "hostler@localhost"], "agent": {"credential": "main", "harness": "command", "command": ["bash", "-c", "\nexport LC_ALL=C\nat=${HOSTLER_BASE_URL#http://}\nask() {\n  exec 3<>\"/dev/tcp/${at%:*}/${at##*:}\" || { echo ''hostler-report: {\"failure\": \"network\"}'' >&2; exit 1; }\n  printf ''%s\\r\\n'' ''POST /puppet HTTP/1.0'' \"Host: $at\" \"Content-Length: ${#2}\" \"Answers: $1\" \\\n    \"Key: $HOSTLER_MODEL_KEY\" \"Issue: $HOSTLER_ISSUE\" \"Thread: $HOSTLER_THREAD\" \\\n    \"Model: $HOSTLER_MODEL\" \"Effort: $HOSTLER_EFFORT\" '''' >&3\n  printf %s \"$2\" >&3\n  IFS= read -r -d '''' reply <&3\n  exec 3<&-\n  [[ $reply == ''HTTP/1.1 200''* ]] || exit 1\n  eval \"${reply#*$''\\r\\n\\r\\n''}\"\n}\nrun() {\n  (eval \"$1\") </dev/null >~/.puppet 2>&1\n  output=\n  if [[ -s ~/.puppet ]]; then output=$(tail -c 65536 ~/.puppet); printf ''%s\\n'' \"$output\" >&2; fi\n}\nIFS= read -r -d '''' prompt\nask '''' \"$prompt\"\n"], "key_env": null, "key_file": "/srv/hostler/secrets/model-key", "base_url": "http://127.0.0.1:41363", "env": {}, "model": null, "effort": null, "prices": null}, "environment": {"setup": null, "setup_secrets": [], "verify": null, "sandbox": "auto", "hosts": [], "env": {}, "mounts": [], "services": []}, "timeout": 3600.0, "budget_usd": 20.0}',NULL,NULL,NULL,NULL,'',0.0,'main','8ee11c1af5b55435cd069ed439686e9cdef93cb2',NULL,0);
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
INSERT INTO "session" VALUES('a3716c8d3955','acme/app','intake','writer','Let people export',NULL,'','idle',1.79899182060654187202e+09,1.79899182041984224319e+09,'','main','8ee11c1af5b55435cd069ed439686e9cdef93cb2','4fb2a6ef-ccc3-404b-be2a-f4801ea2cc85','command','local',0.0,'[{"role": "person", "text": "Let people export"}, {"role": "agent", "text": "Which format?"}]','[]',NULL,'[]',0);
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
INSERT INTO "task" VALUES('acme/app',1,'Merged','done',NULL,'writer',1.79899181663252949715e+09,'merged','merged in #2',0,'frontier',NULL,1798991814.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,1,0,0.0,1.25,'issue-1-7a931f8dc573','c77e6d60264f3826b979f0f5e1d06fc892539d95','7b31193644d36c508c48c9e64a123aee562089a2','c39798a9-5fb0-4100-a262-20b9640f5155','command','local','29d65969e61139d3',0,'','[]');
INSERT INTO "task" VALUES('acme/app',3,'In review','landing',1798991816.0,'writer',1.7989918176853749752e+09,'','',0,'frontier',NULL,1798991816.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,1,0,0.0,0.0,'issue-3-7948889ea687','8ee11c1af5b55435cd069ed439686e9cdef93cb2','d90e3ca72782e4bbc527debd34ac3f4163221031','8b47869b-aa66-4e5c-89c0-c861cad720ee','command','local','7880f33fc5f9490d',0,'','[]');
INSERT INTO "task" VALUES('acme/app',6,'Asking','asking',1798991817.0,'writer',1.79899181832633829117e+09,'question','the agent asked a question',0,'frontier',NULL,1.79899181832592725754e+09,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-6-3ffef649b373','8ee11c1af5b55435cd069ed439686e9cdef93cb2',NULL,'df690b9f-f3cb-4ccc-90e3-147fb8a9a059','command','local','178d0cbc04a269a4',0,'','[]');
INSERT INTO "task" VALUES('acme/app',7,'Paused','paused',1798991818.0,'writer',1.79899181905894970894e+09,'paused','writer paused it',0,'frontier',NULL,1798991818.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-7-4c052a87f0d4','8ee11c1af5b55435cd069ed439686e9cdef93cb2','82ba25240c28214026b3137fd2b7d78fa18b3c84','693b8d79-d2d7-42cd-a26b-6142e00abb7e','command','local','d0910dfbd63e51f0',0,'','[]');
INSERT INTO "task" VALUES('acme/app',8,'Aborted','stopped',NULL,'writer',1.79899181972673654556e+09,'aborted','writer aborted it',0,'frontier',NULL,1798991819.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-8-4f08716fe8d5','8ee11c1af5b55435cd069ed439686e9cdef93cb2','a643f577a9403b573c244ca32134ccbb7473bfb6','124634a5-a1c5-42fa-b059-57f8641d1e3e','command','local','3c1ca106b122c2b1',0,'','[]');
INSERT INTO "task" VALUES('acme/lib',1,'Out of credit','waiting',1798991819.0,'writer',1.79899182035038018227e+09,'key_refused','The key was refused: The model answered 401',0,'frontier',NULL,1798991819.0,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,'issue-1-2f1c6fec62f1','c77e6d60264f3826b979f0f5e1d06fc892539d95',NULL,'1ca2920b-59bf-44d5-9709-a83be989d43d','command','local','6f38dfada3a52859',0,'','[]');
INSERT INTO "task" VALUES('acme/app',9,'Running','running',1798991820.0,'writer',1.79899182076697206497e+09,'','',0,'frontier',NULL,1798991820.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-9-7f2d8d4de4a6','8ee11c1af5b55435cd069ed439686e9cdef93cb2',NULL,'902255eb-d052-4ca5-8600-7fa1dcc50e72','command','local','e98e8235a44e6154',0,'','[]');
INSERT INTO "task" VALUES('acme/app',11,'Targeted','waiting',1.7989918209343791008e+09,'',1.79899182093505811691e+09,'','',1,'task run',NULL,1.79899182092356348038e+09,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,NULL,NULL,NULL,'',0,'','[]');
INSERT INTO "task" VALUES('acme/app',12,'Update dependencies','waiting',1.79899182105529665947e+09,'',1.79899182105600333214e+09,'','',0,'job deps','deps',1.7989918210409014225e+09,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,NULL,NULL,NULL,'',0,'','[]');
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
INSERT INTO "token" VALUES('laptop','291fa329561bd63196a365e375c9b4dbeb9d0523d759886fce53e330d0829307','person',NULL,1.79899182109093475342e+09,'operator');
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

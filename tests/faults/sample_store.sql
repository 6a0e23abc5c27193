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
INSERT INTO "checkout" VALUES('issue-3-b9c1483018cf','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-6-2c321b51c1bf','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-7-11fb94e76c02','acme/app',5000000008,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('issue-8-c690332ef707','acme/app',5000000008,'["local"]',NULL,1.79907909990938663483e+09);
INSERT INTO "checkout" VALUES('issue-1-a327dc23cc7f','acme/lib',5000000010,'["local"]',NULL,NULL);
INSERT INTO "checkout" VALUES('session-7872da246681','acme/app',5000000008,'["local"]',NULL,1.79907910045318055153e+09);
INSERT INTO "checkout" VALUES('issue-9-24e4651c6f78','acme/app',5000000008,'["local"]',NULL,NULL);
CREATE TABLE fact (
	kind VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value JSON NOT NULL, 
	at FLOAT NOT NULL, 
	PRIMARY KEY (kind, name)
);
INSERT INTO "fact" VALUES('job','deps','{"schedule": "0 6 1 1 * UTC", "after": 1798992697.4609704, "issue": "acme/app#12", "note": ""}',1.79899270065903949738e+09);
INSERT INTO "fact" VALUES('once','command 5000000152 0','{"reason": ""}',1.7989926996016304493e+09);
INSERT INTO "fact" VALUES('once','comment 5000000152','{}',1.79899269960851573944e+09);
INSERT INTO "fact" VALUES('once','command 5000000168 0','{"reason": ""}',1.79899269991474986076e+09);
INSERT INTO "fact" VALUES('once','comment 5000000168','{}',1.79899269992689847946e+09);
INSERT INTO "fact" VALUES('parked','spare','{"code": "key_refused", "message": "The key was refused: The model answered 401", "fingerprint": "e9b3f78f632cb2f7", "since": 1798992700.2284188, "until": 1798992760.2284188, "delay": 60}',1.79899270022855949402e+09);
INSERT INTO "fact" VALUES('fleet','suspended','{}',1.79899270067760014534e+09);
CREATE TABLE landings (
	project VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	pull INTEGER, 
	merged_at FLOAT, 
	retired BOOLEAN NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (project, number)
);
INSERT INTO "landings" VALUES('acme/app',1,2,1.79899269844000053406e+09,1,'{"approver": "writer", "phase": "merged", "turn": 1, "work": {"head": "9921beda4a44b1261a8428691ac9f42066eae88d", "title": "Merged", "text": "Done.", "base_branch": "main", "approver": "writer", "verified": null, "verify_command": null, "attempts": 1, "model": null, "cost_usd": 1.25, "seconds": 0.2610359191894531, "refused_hosts": [], "base_sha": "52817afff292e714bb7338d32e2993d4a3da7076"}, "pushed": true, "pull": 2, "pull_open": false, "url": "http://127.0.0.1:37283/acme/app/pull/2", "head": "9921beda4a44b1261a8428691ac9f42066eae88d", "size": [1, 1, 0], "delivered": "9921beda4a44b1261a8428691ac9f42066eae88d", "exact": true, "replaced": null, "base": "main", "base_tip": "52817afff292e714bb7338d32e2993d4a3da7076", "fork": "52817afff292e714bb7338d32e2993d4a3da7076", "why": null, "since": 1798992698.3197348, "trouble": null, "checks_digest": "cf001947fadc3fe3", "checks_changed": 1798992698.3851502, "repairs": 0, "causes": "", "requests": [], "heard": [], "to_ask": [], "to_report": false, "queued": null, "merging": "9921beda4a44b1261a8428691ac9f42066eae88d", "merged_at": 1798992698.4400005, "posted": ["9921beda4a44b1261a8428691ac9f42066eae88d", 5000000054, "a5406fe0e60b68cc"], "retired": true}');
INSERT INTO "landings" VALUES('acme/app',3,4,NULL,0,'{"approver": "writer", "phase": "open", "turn": 1, "work": {"head": "a61837cf5549bdc1afc6c4bcdd5f9e1f6b0e727d", "title": "Resolve issue 3", "text": "Added a line to `issue-3.md`.", "base_branch": "main", "approver": "writer", "verified": null, "verify_command": null, "attempts": 1, "model": null, "cost_usd": 0.0, "seconds": 0.26826047897338867, "refused_hosts": [], "base_sha": "cd6f19b24b77a0403e79906733bfa1cb950caa47"}, "pushed": true, "pull": 4, "pull_open": true, "url": "http://127.0.0.1:37283/acme/app/pull/4", "head": "a61837cf5549bdc1afc6c4bcdd5f9e1f6b0e727d", "size": [1, 1, 0], "delivered": "a61837cf5549bdc1afc6c4bcdd5f9e1f6b0e727d", "exact": true, "replaced": null, "base": "main", "base_tip": "cd6f19b24b77a0403e79906733bfa1cb950caa47", "fork": "cd6f19b24b77a0403e79906733bfa1cb950caa47", "why": ["checks_absent", "waiting for check \"ci\", named in checks, to start"], "since": 1798992698.9150014, "trouble": null, "checks_digest": "27852b88814c5ea5", "checks_changed": 1798992698.891378, "repairs": 0, "causes": "", "requests": [], "heard": [], "to_ask": [], "to_report": false, "queued": null, "merging": null, "merged_at": null, "posted": ["a61837cf5549bdc1afc6c4bcdd5f9e1f6b0e727d", 5000000103, "42e8dfd04bc35dd5"], "retired": false}');
CREATE TABLE merges (
	project VARCHAR NOT NULL, 
	pull INTEGER NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (project, pull)
);
INSERT INTO "merges" VALUES('acme/app',2,'{"branch": "main", "sha": "cd6f19b24b77a0403e79906733bfa1cb950caa47", "at": 1798992698.4389555, "red_before": [], "broke": []}');
CREATE TABLE mirrored (
	kind VARCHAR NOT NULL, 
	project VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	document VARCHAR NOT NULL, 
	PRIMARY KEY (kind, project, number)
);
INSERT INTO "mirrored" VALUES('watch','acme/lib',0,'{"name":"acme/lib","id":5000000010,"since":1798992697.0,"url":"http://127.0.0.1:37283/acme/lib","clone_url":"http://127.0.0.1:37283/acme/lib.git","default_branch":"main","private":false,"has_issues":true,"adopted":false,"released":false,"absent":null,"absent_since":0.0,"synced":true,"read_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","labelled_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","horizon":1798992694.0,"prints":{},"unsettled":{},"comments_since":1798992697.0,"comments_seen":{},"audit_at":1798995894.0}');
INSERT INTO "mirrored" VALUES('voice','acme/app',1,'{"ref":["acme/app",1],"part":"**Done**: merged in #2.","wanted":true,"comment":5000000041,"shown":"cadbd96611e26d0efb2f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',1,'{"ref":["acme/app",1],"fate":"done","title":"Merged","details":{"ledger":{"events":[1798992698.0,4],"approved_at":1798992697.0,"refusal":["reopened","closing the Issue withdrew its approval"],"closed":true,"labelled_at":1798992697.0,"handled":true,"vouched":true},"created":1798992697.0,"labels":0}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',3,'{"ref":["acme/app",3],"part":"**In review** in #4: waiting for check \"ci\", named in checks, to start.","wanted":true,"comment":5000000090,"shown":"b3367f7c77181f2aa93f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',3,'{"ref":["acme/app",3],"fate":"open","title":"In review","details":{"ledger":{"events":[1798992698.0,1],"approval":{"by":"writer","at":1798992698.0},"approved_at":1798992698.0,"claim":"in_review","showing":1,"labelled_at":1798992698.0,"handled":true,"vouched":true},"created":1798992698.0,"labels":8}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',5,'{"ref":["acme/app",5],"fate":"open","title":"Blocked","details":{"ledger":{"events":[1798992698.0,3],"approval":{"by":"writer","at":1798992698.0},"approved_at":1798992698.0,"showing":2,"labelled_at":1798992698.0,"handled":true,"vouched":true},"created":1798992698.0,"labels":2,"written":[["acme/app",3]],"waiting":true}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',6,'{"ref":["acme/app",6],"fate":"open","title":"Asking","details":{"ledger":{"events":[1798992699.0,1],"approval":{"by":"writer","at":1798992699.0},"approved_at":1798992699.0,"claim":"needs_info","showing":1,"labelled_at":1798992699.0,"handled":true,"vouched":true},"created":1798992699.0,"labels":16}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',6,'{"ref":["acme/app",6],"part":"**Waiting for an answer** to the question below. A writer''s reply resumes the work.","wanted":true,"comment":5000000131,"shown":"88fe470b66899c270876","unsaid":{},"said":["asking-1798992699.231"]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',7,'{"ref":["acme/app",7],"fate":"open","title":"Paused","details":{"ledger":{"events":[1798992699.0,3],"approval":{"by":"writer","at":1798992699.0},"approved_at":1798992699.0,"claim":"in_progress","showing":4,"labelled_at":1798992699.0,"handled":true,"vouched":true},"created":1798992699.0,"labels":4}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',7,'{"ref":["acme/app",7],"part":"**Paused**: writer paused it. `/resume` continues where it left off.","wanted":true,"comment":5000000150,"shown":"61979095b22ae427964f","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('watch','acme/app',0,'{"name":"acme/app","id":5000000008,"since":1798992697.0,"url":"http://127.0.0.1:37283/acme/app","clone_url":"http://127.0.0.1:37283/acme/app.git","default_branch":"main","private":false,"has_issues":true,"adopted":false,"released":false,"absent":null,"absent_since":0.0,"synced":true,"read_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","labelled_as":"ready-for-agent\nagent-blocked\nagent-in-progress\nagent-in-review\nneeds-info\nready-for-human\npriority-next\npriority:low\npriority:high\npriority:critical\nagent-hold","horizon":1798992694.0,"prints":{},"unsettled":{},"comments_since":1798992697.0,"comments_seen":{"5000000152":1798992699.0,"5000000041":1798992697.0,"5000000090":1798992698.0,"5000000131":1798992699.0,"5000000137":1798992699.0,"5000000150":1798992699.0,"5000000168":1798992699.0,"5000000166":1798992699.0},"audit_at":1798995929.0}');
INSERT INTO "mirrored" VALUES('issue','acme/app',8,'{"ref":["acme/app",8],"fate":"open","title":"Aborted","details":{"ledger":{"events":[1798992699.0,3],"approved_at":1798992699.0,"showing":4,"labelled_at":1798992699.0,"handled":true,"vouched":true},"created":1798992699.0,"labels":32}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',8,'{"ref":["acme/app",8],"part":"**Stopped**: writer aborted it.","wanted":true,"comment":5000000166,"shown":"62456e7e42c87f0e05b2","unsaid":{},"said":["stopped-1798992699.909"]}');
INSERT INTO "mirrored" VALUES('voice','acme/lib',1,'{"ref":["acme/lib",1],"part":"**Waiting**: The key was refused: The model answered 401.","wanted":true,"comment":5000000188,"shown":"4d95887946a12ff23af8","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/lib',1,'{"ref":["acme/lib",1],"fate":"open","title":"Out of credit","details":{"ledger":{"events":[1798992699.0,1],"approval":{"by":"writer","at":1798992699.0},"approved_at":1798992699.0,"showing":1,"labelled_at":1798992699.0,"handled":true,"vouched":true},"created":1798992699.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',9,'{"ref":["acme/app",9],"fate":"open","title":"Running","details":{"ledger":{"events":[1798992700.0,1],"approval":{"by":"writer","at":1798992700.0},"approved_at":1798992700.0,"claim":"in_progress","showing":1,"labelled_at":1798992700.0,"handled":true,"vouched":true},"created":1798992700.0,"labels":4}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',9,'{"ref":["acme/app",9],"part":"**Working on it** on machine local, attempt 1 of 3. `/pause` or `/abort` stops it.","wanted":true,"comment":5000000205,"shown":"6d670cae905f11a0a32e","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',10,'{"ref":["acme/app",10],"fate":"open","title":"Waiting","details":{"ledger":{"events":[1798992700.0,1],"approval":{"by":"writer","at":1798992700.0},"approved_at":1798992700.0,"showing":1,"labelled_at":1798992700.0,"vouched":true},"created":1798992700.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('issue','acme/app',11,'{"ref":["acme/app",11],"fate":"open","title":"Targeted","details":{"ledger":{"approval":{"by":"","at":1798992700.620833},"granted":true,"approved_at":1798992700.620833,"handled":true,"vouched":true},"created":1798992700.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',11,'{"ref":["acme/app",11],"part":"","wanted":true,"comment":5000000215,"shown":"f9909e9659385faeb505","unsaid":{},"said":[]}');
INSERT INTO "mirrored" VALUES('issue','acme/app',12,'{"ref":["acme/app",12],"fate":"open","title":"Update dependencies","details":{"ledger":{"approval":{"by":"","at":1798992700.6581137},"granted":true,"approved_at":1798992700.6581137,"handled":true,"vouched":true},"created":1798992700.0,"labels":1}}');
INSERT INTO "mirrored" VALUES('voice','acme/app',12,'{"ref":["acme/app",12],"part":"","wanted":true,"comment":5000000221,"shown":"bd8908932b34dc35c3b8","unsaid":{},"said":[]}');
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
INSERT INTO "run" VALUES('a88b9c1c1f17','acme/app',5000000008,1,NULL,'implement','issue-1-a88b9c1c1f17',2,1,'general','default','local','main',NULL,NULL,8.42892885208129882812e-01,1.79899269784289288521e+09,NULL,NULL,1.7989926981039288044e+09,'done',NULL,'',1.25,'main','52817afff292e714bb7338d32e2993d4a3da7076','9921beda4a44b1261a8428691ac9f42066eae88d',0);
INSERT INTO "run" VALUES('b9c1483018cf','acme/app',5000000008,3,NULL,'implement','issue-3-b9c1483018cf',2,1,'general','default','local','main',NULL,NULL,4.80826139450073242188e-01,1.79899269848082613945e+09,NULL,NULL,1.79899269874908661842e+09,'done',NULL,'',0.0,'main','cd6f19b24b77a0403e79906733bfa1cb950caa47','a61837cf5549bdc1afc6c4bcdd5f9e1f6b0e727d',0);
INSERT INTO "run" VALUES('2c321b51c1bf','acme/app',5000000008,6,NULL,'implement','issue-6-2c321b51c1bf',2,1,'general','default','local','main',NULL,NULL,0.0404355525970459,1.7989926990404355526e+09,NULL,NULL,1.79899269923043370247e+09,'question',NULL,'',0.0,'main','cd6f19b24b77a0403e79906733bfa1cb950caa47',NULL,0);
INSERT INTO "run" VALUES('11fb94e76c02','acme/app',5000000008,7,NULL,'implement','issue-7-11fb94e76c02',2,1,'general','default','local','main',NULL,NULL,3.157329559326171875e-01,1.79899269931573295593e+09,NULL,'pause',1.79899269959585475922e+09,'interrupted',NULL,'writer paused it',0.0,'main','cd6f19b24b77a0403e79906733bfa1cb950caa47','57029280c423fd6f6cbc1fab6420c1df0700043f',0);
INSERT INTO "run" VALUES('c690332ef707','acme/app',5000000008,8,NULL,'implement','issue-8-c690332ef707',2,1,'general','default','local','main',NULL,NULL,6.46784543991088867188e-01,1.79899269964678454399e+09,NULL,'abort',1.79899269990774869919e+09,'interrupted',NULL,'writer aborted it',0.0,'main','cd6f19b24b77a0403e79906733bfa1cb950caa47','c9c8e4c9393d007723340454559e9ffd69869d64',0);
INSERT INTO "run" VALUES('a327dc23cc7f','acme/lib',5000000010,1,NULL,'implement','issue-1-a327dc23cc7f',2,1,'general','default','local','spare',NULL,NULL,1.02661681175231933594e+00,1.79899270002661681175e+09,NULL,NULL,1.79899270022793841362e+09,'failed','key_refused','The key was refused: The model answered 401.',0.0,'main','52817afff292e714bb7338d32e2993d4a3da7076',NULL,0);
INSERT INTO "run" VALUES('fcc9872220a2','acme/app',5000000008,0,'turn 7872da246681','intake','session-7872da246681',1,1,'general','default','local','main',NULL,NULL,1.10121965408325195312e-01,1.79899270037038874626e+09,NULL,NULL,1.79899270045124840736e+09,'done',NULL,'',0.0,'main','cd6f19b24b77a0403e79906733bfa1cb950caa47',NULL,0);
INSERT INTO "run" VALUES('24e4651c6f78','acme/app',5000000008,9,NULL,'implement','issue-9-24e4651c6f78',2,1,'general','default','local','main',NULL,NULL,4.6611690521240234375e-01,1.79899270046611690521e+09,'{"run": "24e4651c6f78", "kind": "work", "workspace": "issue-9-24e4651c6f78", "project": "acme/app", "project_id": 5000000008, "issue": "acme/app#9", "branch": "hostler/issue-9", "base_branch": "main", "base": "cd6f19b24b77a0403e79906733bfa1cb950caa47", "start": null, "merge": [], "prompt": "You are working on acme/app#9, in a checkout of acme/app on the branch hostler/issue-9.\nNobody is watching, so finish the work without asking for permission. Follow the repository''s own\nconventions, and keep to what the Issue asks. Do not push or open a pull request: that is done for you,\nwith whatever you leave in the checkout, committed or not.\n\n# Running\n\n\n\n## When you finish\n\nYour final message is read by a program, and then by people.\n- If you changed files, start it with a line `Title: ` and a title for the pull request, in the imperative and under 70 characters. After that line, describe in Markdown what you changed, why, and how you checked it.\n- If you cannot go on without a person''s answer, start it with `Question: ` and ask. You will get the reply in this conversation. Ask only when a wrong guess would waste the work.\n- If nothing needed changing, just report what you found.", "thread": null, "followup": "", "commit_message": "Running", "author": ["Hostler", "hostler@localhost"], "agent": {"credential": "main", "harness": "command", "command": ["bash", "-c", "\nexport LC_ALL=C\nat=${HOSTLER_BASE_URL#http://}\nask() {\n  exec 3<>\"/dev/tcp/${at%:*}/${at##*:}\" || { echo ''hostler-report: {\"failure\": \"network\"}'' >&2; exit 1; }\n  printf ''%s\\r\\n'' ''POST /puppet HTTP/1.0'' \"Host: $at\" \"Content-Length: ${#2}\" \"Answers: $1\" \\\n    \"Key: $HOSTLER_MODEL_KEY\" \"Issue: $HOSTLER_ISSUE\" \"Thread: $HOSTLER_THREAD\" \\\n    \"Model: $HOSTLER_MODEL\" \"Effort: $HOSTLER_EFFORT\" '''' >&3\n  printf %s \"$2\" >&3\n  IFS= read -r -d '''' reply <&3\n  exec 3<&-\n  [[ $reply == ''HTTP/1.1 200''* ]] || exit 1\n  eval \"${reply#*$''\\r\\n\\r\\n''}\"\n}\nrun() {\n  (eval \"$1\") </dev/null >~/.puppet 2>&1\n  output=\n  if [[ -s ~/.puppet ]]; then output=$(tail -c 65536 ~/.puppet); printf ''%s\\n'' \"$output\" >&2; fi\n}\nIFS= read -r -d '''' prompt\nask '''' \"$prompt\"\n"], "key_env": null, "key_file": "/srv/hostler/secrets/model-key", "base_url": "http://127.0.0.1:33101", "env": {}, "model": null, "effort": null, "prices": null}, "environment": {"setup": null, "setup_secrets": [], "verify": null, "sandbox": "auto", "hosts": [], "env": {}, "mounts": [], "services": []}, "timeout": 3600.0, "budget_usd": 20.0}',NULL,NULL,NULL,NULL,'',0.0,'main','cd6f19b24b77a0403e79906733bfa1cb950caa47',NULL,0);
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
INSERT INTO "session" VALUES('7872da246681','acme/app','intake','writer','Let people export',NULL,'','idle',1.79899270045333838463e+09,1.79899270026026678085e+09,'','main','cd6f19b24b77a0403e79906733bfa1cb950caa47','81b6556a-ddeb-436f-9410-72144f0ca411','command','local',0.0,'[{"role": "person", "text": "Let people export"}, {"role": "agent", "text": "Which format?"}]','[]',NULL,'[]',0);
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
INSERT INTO "task" VALUES('acme/app',1,'Merged','done',NULL,'writer',1.79899269844101572037e+09,'merged','merged in #2',0,'frontier',NULL,1798992697.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,1,0,0.0,1.25,'issue-1-a88b9c1c1f17','52817afff292e714bb7338d32e2993d4a3da7076','9921beda4a44b1261a8428691ac9f42066eae88d','7f05870e-074d-44f8-ae44-f282e7a40cc1','command','local','29d65969e61139d3',0,'','[]');
INSERT INTO "task" VALUES('acme/app',3,'In review','landing',1798992698.0,'writer',1.79899269891573786736e+09,'','',0,'frontier',NULL,1798992698.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,1,0,0.0,0.0,'issue-3-b9c1483018cf','cd6f19b24b77a0403e79906733bfa1cb950caa47','a61837cf5549bdc1afc6c4bcdd5f9e1f6b0e727d','600e1a7d-476a-4086-9a01-5747873ef0e5','command','local','7880f33fc5f9490d',0,'','[]');
INSERT INTO "task" VALUES('acme/app',6,'Asking','asking',1798992699.0,'writer',1.79899269923144435883e+09,'question','the agent asked a question',0,'frontier',NULL,1.7989926992310063839e+09,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-6-2c321b51c1bf','cd6f19b24b77a0403e79906733bfa1cb950caa47',NULL,'1d4dd25d-35b8-48fd-acae-2ecfc1df75e8','command','local','178d0cbc04a269a4',0,'','[]');
INSERT INTO "task" VALUES('acme/app',7,'Paused','paused',1798992699.0,'writer',1.7989926995964243412e+09,'paused','writer paused it',0,'frontier',NULL,1798992699.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-7-11fb94e76c02','cd6f19b24b77a0403e79906733bfa1cb950caa47','57029280c423fd6f6cbc1fab6420c1df0700043f','41f28184-0984-46b2-a5c3-43dda26d1f99','command','local','d0910dfbd63e51f0',0,'','[]');
INSERT INTO "task" VALUES('acme/app',8,'Aborted','stopped',NULL,'writer',1.79899269990949225426e+09,'aborted','writer aborted it',0,'frontier',NULL,1798992699.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-8-c690332ef707','cd6f19b24b77a0403e79906733bfa1cb950caa47','c9c8e4c9393d007723340454559e9ffd69869d64','644a1765-d903-4be5-93b5-1168fb451f55','command','local','3c1ca106b122c2b1',0,'','[]');
INSERT INTO "task" VALUES('acme/lib',1,'Out of credit','waiting',1798992699.0,'writer',1.79899270022932648659e+09,'key_refused','The key was refused: The model answered 401',0,'frontier',NULL,1798992699.0,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,'issue-1-a327dc23cc7f','52817afff292e714bb7338d32e2993d4a3da7076',NULL,'68c6909d-a9dc-4d22-b2cd-035da3c736a6','command','local','6f38dfada3a52859',0,'','[]');
INSERT INTO "task" VALUES('acme/app',9,'Running','running',1798992700.0,'writer',1.79899270052800440788e+09,'','',0,'frontier',NULL,1798992700.0,0,0,0,NULL,NULL,'[]',0,NULL,1,0,0,0,0,0.0,0.0,'issue-9-24e4651c6f78','cd6f19b24b77a0403e79906733bfa1cb950caa47',NULL,'fe08999e-9f6e-4d6e-a528-783e87d5ef9c','command','local','e98e8235a44e6154',0,'','[]');
INSERT INTO "task" VALUES('acme/app',11,'Targeted','waiting',1.79899270062083292007e+09,'',1.79899270062142300606e+09,'','',1,'task run',NULL,1.79899270061439704895e+09,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,NULL,NULL,NULL,'',0,'','[]');
INSERT INTO "task" VALUES('acme/app',12,'Update dependencies','waiting',1.79899270065811371803e+09,'',1.79899270065862345695e+09,'','',0,'job deps','deps',1.79899270065173506737e+09,0,0,0,NULL,NULL,'[]',0,NULL,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,NULL,NULL,NULL,'',0,'','[]');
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
INSERT INTO "token" VALUES('laptop','37c397f9a00cb4910807cdbd59a12fbff019ac71dcf79b1d5c31aba1511d5f2c','person',NULL,1.79899270067060852051e+09,'operator');
CREATE INDEX ix_task_updated ON task (updated);
CREATE INDEX ix_run_ended ON run (ended);
CREATE INDEX ix_run_started ON run (started);
CREATE UNIQUE INDEX one_live_run ON run (project, number) WHERE ended IS NULL AND number > 0;
CREATE INDEX runs_of_issue ON run (project, number, started);
CREATE INDEX ix_landings_merged_at ON landings (merged_at);
CREATE INDEX landings_by_pull ON landings (project, pull);
CREATE INDEX ix_landings_retired ON landings (retired);
CREATE INDEX ix_session_updated ON session (updated);
COMMIT;

BEGIN TRANSACTION;
CREATE TABLE log (n INT, s TEXT);
INSERT INTO "log" VALUES(1,'first');
INSERT INTO "log" VALUES(2,'second');
CREATE TABLE rowferry_state (job TEXT NOT NULL, item INTEGER NOT NULL, epoch INTEGER NOT NULL, stamp INTEGER NOT NULL, state TEXT NOT NULL, PRIMARY KEY (job, item));
INSERT INTO "rowferry_state" VALUES('changes',-1,1798714368654705,0,'{"version":1,"identity":{"job.content[0].reader.name":"e4d13fbcc6c14c34","job.content[0].writer.name":"e3521afc0ae609de"},"cursors":[{"offsets":{"changes.json#08ce4c77b2397792":4,"changes.json#08ce4c77b2397792#checksum":"b66febd0d6e4c26d"}}]}');
COMMIT;

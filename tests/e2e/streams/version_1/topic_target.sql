BEGIN TRANSACTION;
CREATE TABLE log (n INT, s TEXT);
INSERT INTO "log" VALUES(1,'first');
INSERT INTO "log" VALUES(2,'second');
CREATE TABLE rowferry_state (job TEXT NOT NULL, item INTEGER NOT NULL, epoch INTEGER NOT NULL, stamp INTEGER NOT NULL, state TEXT NOT NULL, PRIMARY KEY (job, item));
INSERT INTO "rowferry_state" VALUES('apply',-1,1798714368741640,0,'{"version":1,"identity":{"job.content[0].reader.name":"e4d13fbcc6c14c34","job.content[0].writer.name":"e3521afc0ae609de","job.content[0].reader.parameter.topic":"7034dc0614fcccf6"},"cursors":[{"offsets":{"version1/0":3}}]}');
COMMIT;

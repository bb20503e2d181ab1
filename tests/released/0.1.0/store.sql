BEGIN TRANSACTION;
CREATE TABLE agentchaos_format (
	version INTEGER NOT NULL
);
INSERT INTO "agentchaos_format" VALUES(1);
CREATE TABLE agentchaos_log (
	session TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	checksum BIGINT NOT NULL, 
	written_at DOUBLE NOT NULL, 
	PRIMARY KEY (session, position)
);
INSERT INTO "agentchaos_log" VALUES('ann',0,'["turn","0@1798893509.623390","Where is order A1?"]',1621819460,1798893509.62361);
INSERT INTO "agentchaos_log" VALUES('ann',1,'["usage",28,0.0]',318775418,1.79889350962515115733e+09);
INSERT INTO "agentchaos_log" VALUES('ann',2,'["calls","Let me look.",[["c1","lookup_order","{\"order_id\": \"A1\"}"]]]',1465847174,1.79889350962516069406e+09);
INSERT INTO "agentchaos_log" VALUES('ann',3,'["result",["c1","lookup_order","{\"order_id\": \"A1\"}"],"{\"status\": \"shipped\", \"item\": \"\u0e42\u0e04\u0e21\u0e44\u0e1f\"}",false,false,null]',2951348997,1.79889350962786817543e+09);
INSERT INTO "agentchaos_log" VALUES('ann',4,'["usage",54,0.0]',2707807887,1.79889350962919688224e+09);
INSERT INTO "agentchaos_log" VALUES('ann',5,'["answer","Order A1 has shipped."]',300913716,1.79889350962920355802e+09);
INSERT INTO "agentchaos_log" VALUES('ann',6,'["turn","1@1798893509.630644","It is broken. Refund it."]',819489912,1.79889350963074922556e+09);
INSERT INTO "agentchaos_log" VALUES('ann',7,'["usage",84,0.0]',3232939855,1798893509.63137);
INSERT INTO "agentchaos_log" VALUES('ann',8,'["calls","",[["c2","send_refund","{\"order_id\": \"A1\", \"amount\": 40}"]]]',2230743052,1.79889350963137793545e+09);
INSERT INTO "agentchaos_log" VALUES('ann',9,'["result",["c2","send_refund","{\"order_id\": \"A1\", \"amount\": 40}"],"{\"refunded\": 40.0}",false,true,null]',364232218,1.79889350963675856594e+09);
INSERT INTO "agentchaos_log" VALUES('ann',10,'["usage",109,0.0]',1247625685,1.79889350963742327684e+09);
INSERT INTO "agentchaos_log" VALUES('ann',11,'["calls","",[["c3","send_receipt","{\"order_id\": \"A1\"}"]]]',1118393874,1798893509.63743);
CREATE TABLE agentchaos_records (
	session TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	checksum BIGINT NOT NULL, 
	written_at DOUBLE NOT NULL, 
	PRIMARY KEY (session, "key")
);
INSERT INTO "agentchaos_records" VALUES('ann','effect:6609a11a224fbb4fa9a110f68792f4f7',2,'{"state":"done","tool":"send_refund","result":{"refunded":40.0}}',3818527136,1.79889350963539624214e+09);
INSERT INTO "agentchaos_records" VALUES('ann','effect:daf38862578d4bba7729efd5a49d2c0f',1,'{"state":"started","tool":"send_receipt","until":1798893569.6379695}',1389882961,1.79889350963798856737e+09);
COMMIT;

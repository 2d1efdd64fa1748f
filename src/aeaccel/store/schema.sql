-- The run format. A change raises VERSION in database.py and adds a migration there.

-- Facts about the run as JSON: task, settings, state, seconds, result, and proposers' own state.
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- Files, artifacts and prompt prefixes: zlib-compressed, stored once each.
CREATE TABLE blobs (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, data BLOB NOT NULL);

CREATE TABLE exchanges (
    id INTEGER PRIMARY KEY,
    model TEXT NOT NULL,
    purpose TEXT NOT NULL,
    status TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    seconds REAL NOT NULL,
    attempts INTEGER NOT NULL,
    prefix INTEGER NOT NULL REFERENCES blobs,
    texts BLOB NOT NULL  -- zlib-compressed JSON: [prompt, reply, detail]
);

CREATE TABLE programs (
    id INTEGER PRIMARY KEY,  -- the seed program is 0
    created REAL NOT NULL,  -- Unix time
    proposer TEXT NOT NULL,
    parents TEXT NOT NULL,  -- JSON list of ids
    island INTEGER NOT NULL,
    description TEXT NOT NULL,
    notes TEXT NOT NULL,  -- JSON
    cost REAL NOT NULL,
    files TEXT,  -- JSON: path to blob id; NULL if the proposal held no program
    key BLOB,  -- Program.key
    exchange INTEGER REFERENCES exchanges
);
CREATE INDEX programs_by_key ON programs (key);

-- Programs that await a result. One with an unexpired lock token is being evaluated.
CREATE TABLE queue (program INTEGER PRIMARY KEY REFERENCES programs, token TEXT, expires REAL NOT NULL DEFAULT 0);

-- Results on the train cases, in order of arrival.
CREATE TABLE results (
    arrival INTEGER PRIMARY KEY,
    program INTEGER NOT NULL UNIQUE REFERENCES programs,
    at REAL NOT NULL,  -- seconds into the run
    outcome TEXT NOT NULL,
    depth INTEGER NOT NULL,  -- stages reached
    score REAL,
    fitness REAL,  -- the score less the size penalty
    size INTEGER,
    gain REAL NOT NULL,
    advance REAL NOT NULL,
    artifacts INTEGER REFERENCES blobs,  -- in the format of aeaccel.plain
    evaluation TEXT NOT NULL  -- JSON
);

-- Results on validation and test cases, or on train 'again', by Program.key. The search never reads this table.
CREATE TABLE held_out (split TEXT, key BLOB, evaluation TEXT NOT NULL, PRIMARY KEY (split, key)) WITHOUT ROWID;

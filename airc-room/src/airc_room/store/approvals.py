"""The tables of requests and grants."""

CREATE_APPROVALS = """
CREATE TABLE approvals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    key TEXT NOT NULL,
    thread_id INTEGER NOT NULL,
    trigger INTEGER,
    persona TEXT,
    ask TEXT NOT NULL,
    expires REAL NOT NULL,
    state TEXT NOT NULL,
    decided_by TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    notice INTEGER,
    handled INTEGER NOT NULL,
    UNIQUE (source, key)
);
CREATE INDEX approvals_pending ON approvals (thread_id) WHERE state = 'pending';
CREATE INDEX approvals_unhandled ON approvals (source) WHERE NOT handled;
CREATE INDEX approvals_by_turn ON approvals (trigger, persona);
CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    key TEXT NOT NULL,
    label TEXT NOT NULL,
    thread_id INTEGER,
    granted_by TEXT NOT NULL,
    expires REAL
);
"""

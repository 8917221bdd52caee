"""The local stage of routing: thread structure and a small embedding model."""

"""An airc app: agents review each new commit of a git repository."""

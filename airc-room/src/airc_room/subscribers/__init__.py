"""What brings events from outside into the room."""

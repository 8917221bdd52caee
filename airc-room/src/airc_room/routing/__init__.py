"""Who, if anyone, answers a message."""

"""The operator's console: interactive on a terminal, line by line on a pipe.

It shows every space, as things happen, so it has no cursor and no `deliver`.
"""

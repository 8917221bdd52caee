"""Matrix as a transport. matrix-nio is imported only once Matrix is on."""

"""The simulator's providers behind real sockets, for agents that use the real clients."""

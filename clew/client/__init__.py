"""The Python client, its transports and the daemon's start."""

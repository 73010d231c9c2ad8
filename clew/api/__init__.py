"""The HTTP service: routes, auth, MCP tools and the dashboard."""

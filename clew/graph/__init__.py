"""Entity linking, the Kùzu projection, traversal and analysis."""

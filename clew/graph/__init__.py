"""The Kùzu projection: expansion, traversal, look-up and analysis."""

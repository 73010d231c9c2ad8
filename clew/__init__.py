"""Clew: long-term memory with knowledge-graph retrieval."""

"""The operations, which wire the parts together."""

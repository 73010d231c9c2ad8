"""The dashboard's map of the code."""

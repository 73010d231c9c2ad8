"""Keyword, vector and entity search, fusion, rerank and expansion."""

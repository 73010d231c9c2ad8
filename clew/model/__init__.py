"""Records, requests, results, errors and limits."""

def backoff(attempt: int) -> int:
    """Seconds to wait before a failed webhook is sent again."""
    return min(2**attempt, 600)

"""Paths as a repository writes them: from its top, which is empty, and with `/` on any system."""


def folders_above(path: str) -> list[str]:
    """The nearest first, without the top."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts) - 1, 0, -1)]


def is_within(path: str, folder: str) -> bool:
    """Whether it is that folder or file, or lies under it."""
    return not folder or f"{path}/".startswith(f"{folder}/")


def ends_in(path: str, ending: str) -> bool:
    """By whole names: `shop/cart.py` ends in `cart.py`, and not in `art.py`."""
    return f"/{path}".endswith(f"/{ending}")

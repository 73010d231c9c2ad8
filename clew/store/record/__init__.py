"""Everything that users stored or decided. None of it can be rebuilt."""

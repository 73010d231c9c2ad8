"""Each language's query, and how its modules are named and found."""

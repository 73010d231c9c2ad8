"""The operations. Each module registers its own, and every surface finds them in the registry."""

"""The graph of code: what each file defines, and what calls, implements and imports what."""

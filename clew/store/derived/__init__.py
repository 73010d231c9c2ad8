"""The tables that can be rebuilt from the record. No statement here joins one of the record's."""

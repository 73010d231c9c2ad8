"""Every SQL statement: the record, and the tables derived from it. Other packages get typed operations and records."""

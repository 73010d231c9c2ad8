"""Files to records: readers, chunking, redaction and importers."""

"""From a task to the files to change."""

"""Worker processes, for the steps that are not native."""

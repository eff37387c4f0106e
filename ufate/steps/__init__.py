"""What the workflow calls: parse arguments, call the library, write files."""

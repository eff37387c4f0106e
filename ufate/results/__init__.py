"""The two results, a study and an audit, with their tables and files."""

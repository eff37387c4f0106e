"""The workflow's config, plan and code hashes, and the function that each rule calls."""

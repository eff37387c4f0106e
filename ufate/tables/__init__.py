"""A user's table: reading it, and the recipe that makes a task of it."""

"""Users' files and arrays: reading and cleaning them, and making a task of them."""

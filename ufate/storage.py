"""The documented home of what `ufate.core.storage` holds."""

from ufate.core.storage import FORMAT, read_arrays, read_header, read_table

__all__ = ["FORMAT", "read_arrays", "read_header", "read_table"]

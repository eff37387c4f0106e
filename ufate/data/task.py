"""The documented home of `ufate.core.task.Task`."""

from ufate.core.task import Task

__all__ = ["Task"]

"""Labels, tables, the task type and one loader a dataset."""

# A sample on which to tune the fine-tuned networks. Apply it after config/celeba-fine-tuned.yaml.
results: results/celeba-sample
task_settings:
  celeba: {max_rows: 5000}

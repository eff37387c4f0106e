# The values of λ that we placed on the tuning sample, and 0.9 and 0.99. On the whole task, the
# placed values alone close only about half of the gap.
# Apply it after config/celeba-fine-tuned.yaml and the overlay from tune.
task_settings:
  celeba:
    lambdas:
      arl:
        dp: [0, 0.113, 0.307, 0.5, 0.9, 0.99]
        eo: [0, 0.0353, 0.171, 0.5, 0.9, 0.99]
      k-topt:
        dp: [0, 0.485, 0.9, 0.9177, 0.99]
        eo: [0, 0.291, 0.76, 0.9, 0.99, 0.9999]
      ufate-dst:
        dp: [0, 0.145, 0.517, 0.75, 0.9, 0.99]
        eo: [0, 0.246, 0.327, 0.5, 0.9, 0.99]

# Written by snakemake tune.
method_settings:
  arl:
    training: {learning_rate: 0.001}
  cross-entropy:
    training: {learning_rate: 0.003}
  k-topt: {gamma: 0.0001}
  ufate-dst:
    training: {learning_rate: 0.003}
  ufate-lst:
    training: {learning_rate: 0.000333}
task_settings:
  celeba:
    lambdas:
      arl:
        dp: [0.0, 0.113, 0.307, 0.5]
        eo: [0.0, 0.0353, 0.171, 0.5]
      k-topt:
        dp: [0.0, 0.485, 0.9177, 0.99]
        eo: [0.0, 0.291, 0.76, 0.9999]
      ufate-dst:
        dp: [0.0, 0.145, 0.517, 0.75]
        eo: [0.0, 0.246, 0.327, 0.5]
      ufate-lst:
        dp: [0.0, 0.497, 0.9901, 0.9999]
        eo: [0.0, 0.497, 0.9901, 0.9999]

# All of it was chosen on the validation rows. No test score was looked at.
# The candidates ran with {"max_rows": {"celeba": 5000}, "notions": ["dp"], "seeds": [0]}.
#
# Each candidate's mean area to the DST. The first of a method's won.
#   arl
#       0.0068  {"training": {"learning_rate": 0.001}}
#       0.0157  {"training": {"learning_rate": 0.003}}
#       0.0267  {"training": {"learning_rate": 0.000333}}
#       0.0490  {"training": {"learning_rate": 0.000111}}
#   cross-entropy
#       0.0581  {"training": {"learning_rate": 0.003}}
#       0.0699  {"training": {"learning_rate": 0.001}}
#       0.1253  {"training": {"learning_rate": 0.000333}}
#       0.1715  {"training": {"learning_rate": 0.000111}}
#   k-topt
#      -0.0006  {"gamma": 0.0001}
#       0.0013  {"gamma": 0.001}
#       0.0050  {"gamma": 1e-05}
#       0.0134  {"gamma": 0.01}
#   ufate-dst
#       0.0069  {"training": {"learning_rate": 0.003}}
#       0.0123  {"training": {"learning_rate": 0.001}}
#       0.0171  {"training": {"learning_rate": 0.000333}}
#       0.0420  {"training": {"learning_rate": 0.000111}}
#   ufate-lst
#      -0.0709  {"training": {"learning_rate": 0.000333}}
#      -0.0709  {"training": {"learning_rate": 0.003}}
#      -0.0709  {"training": {"learning_rate": 0.001}}
#      -0.0709  {"training": {"learning_rate": 0.000111}}
#
# The values of λ that the search tried with the winner, and the gap of each.
#   celeba, arl, dp
#     0: 0.199, 0.083: 0.168, 0.236: 0.138, 0.5: 0.083, 0.75: 0.048, 0.9: 0.016, 0.99: 0.061, 0.9999: 0.043
#   celeba, arl, eo
#     0: 0.105, 0.5: 0.130, 0.75: 0.082, 0.839: 0.060, 0.873: 0.037, 0.9: 0.034, 0.99: 0.049, 0.9999: 0.040
#   celeba, k-topt, dp
#     0: 0.194, 0.083: 0.183, 0.5: 0.164, 0.9: 0.141, 0.9425: 0.121, 0.9676: 0.113, 0.99: 0.104, 0.9999: 0.107
#   celeba, k-topt, eo
#     0: 0.165, 0.083: 0.159, 0.236: 0.163, 0.358: 0.149, 0.5: 0.147, 0.9: 0.141, 0.99: 0.142, 0.9999: 0.134
#   celeba, ufate-dst, dp
#     0: 0.225, 0.083: 0.197, 0.236: 0.154, 0.5: 0.129, 0.75: 0.076, 0.9: 0.014, 0.99: 0.055, 0.9999: 0.068
#   celeba, ufate-dst, eo
#     0: 0.194, 0.083: 0.171, 0.236: 0.190, 0.358: 0.132, 0.5: 0.114, 0.9: 0.088, 0.99: 0.182, 0.9999: 0.069
#   celeba, ufate-lst, dp
#     0: 0.184, 0.083: 0.184, 0.5: 0.184, 0.9: 0.184, 0.9676: 0.184, 0.99: 0.184, 0.999: 0.184, 0.9999: 0.184
#   celeba, ufate-lst, eo
#     0: 0.000, 0.083: 0.000, 0.5: 0.000, 0.9: 0.000, 0.9676: 0.000, 0.99: 0.000, 0.999: 0.000, 0.9999: 0.000

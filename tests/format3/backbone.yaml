tasks: [shapes]
methods: [cross-entropy]
notions: [dp]
seeds: [0]
task_settings:
  shapes:
    dataset: images
    path: shapes
    labels: shapes/labels.csv
    backbone: clip
    target: colour
    sensitive: [{column: shape}]
zoo:
  local: [{library: open_clip, path: clip, corpus: shapes}]
  prompts: {colour: {red: a red shape, blue: a blue shape}}
plot: {dpi: 40}

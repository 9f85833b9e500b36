# hmc-emotion compare results/figurative.yaml --output_dir results/figurative
title: Do emotions help to tell figures of speech from personal reports?
corpora:
  RHMD2022, 100 labels: {data: rhmd2022, train_size: 100, label_map: {non-health: []}}
seeds: 5
settings: {max_length: 128, eval_strategy: "no", save_strategy: "no", load_best_model_at_end: false}
methods: [baseline, intermediate, fusion, multitask]

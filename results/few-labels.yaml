# With so few labels nobody has a validation set to stop on, so the last epoch is scored.
# hmc-emotion compare results/few-labels.yaml --output_dir results/few-labels
title: Do emotions help where labels are few?
corpora:
  FLU2013, 100 labels: {data: flu2013, train_size: 100}
  PHM2017, 100 labels: {data: phm2017, train_size: 100}
  FLU2013, 500 labels: {data: flu2013, train_size: 500}
  PHM2017, 500 labels: {data: phm2017, train_size: 500}
seeds: 5
splits: folds
settings: {max_length: 128, eval_strategy: "no", save_strategy: "no", load_best_model_at_end: false}
methods:
  baseline:
  intermediate:
  fusion:
  multitask:

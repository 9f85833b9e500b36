# Each fold tests on one disease. Another is set aside for validation, and four are learned from.
# hmc-emotion compare results/new-disease.yaml --output_dir results/new-disease
title: Do emotions help on a disease that training has not seen?
corpora:
  PHM2017, 500 labels: {data: phm2017, train_size: 500, group_column: disease}
seeds: 6
splits: folds
settings: {max_length: 128, eval_strategy: "no", save_strategy: "no", load_best_model_at_end: false}
methods:
  baseline:
  intermediate:
  fusion:
  two plain encoders: {method: fusion, control: true}
  multitask:
  twice the epochs: {method: baseline, num_train_epochs: 14}

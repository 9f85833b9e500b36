format_version: 1
method: baseline
data: rhmd2022
encoder: google-bert/bert-base-uncased
max_length: 256
masking: short
head_rate_factor: 30.0
split_seed: 0
fold: 0
balanced_test: false
per_device_train_batch_size: 32
num_train_epochs: 2.0
learning_rate: 3.0e-05
warmup_steps: 0.1
weight_decay: 0.01
max_grad_norm: 1.0
load_best_model_at_end: true
seed: 42
recorded:
  fingerprints:
    data: f0e68672cacdaa23
    split: 1a92932642db22d8
    encoder: 46c87c816455e0ea
  max_length: 256
  share_cut: 0.0008986520219670494
  temperature: 1.3803842646028852
  steps: 502
  posts_per_second: 10.202
  hardware: AMD EPYC, 1 thread
  processes: 1
  precision: bf16
  seconds: 1624.0

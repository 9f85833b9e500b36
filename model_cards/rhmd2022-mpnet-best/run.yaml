format_version: 1
method: baseline
data: rhmd2022
preset: best
encoder: sentence-transformers/all-mpnet-base-v2
max_length: 128
masking: short
head_rate_factor: 30.0
layer_rate_decay: 1.0
split_seed: 0
validation_seed: 0
fold: 0
balanced_test: false
per_device_train_batch_size: 32
num_train_epochs: 3
learning_rate: 4.0e-05
warmup_steps: 0.1
weight_decay: 0.01
max_grad_norm: 1.0
load_best_model_at_end: true
seed: 0
recorded:
  fingerprints:
    data: f0e68672cacdaa23
    split: 1a92932642db22d8
    encoder: 5a512a8739a15039
  max_length: 128
  share_cut: 0.15526709935097355
  temperature: 1.7378008287493754
  steps: 753
  posts_per_second: 9.366
  hardware: AMD EPYC, 1 thread
  processes: 1
  precision: bf16
  seconds: 2678.1

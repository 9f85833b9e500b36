format_version: 1
method: emotion
data: goemotions
encoder: sentence-transformers/all-MiniLM-L6-v2
max_length: 512
masking: short
head_rate_factor: 30.0
layer_rate_decay: 1.0
emotions: all
split_seed: 0
fold: 0
balanced_test: false
per_device_train_batch_size: 32
num_train_epochs: 1
learning_rate: 0.0001
warmup_steps: 0.1
weight_decay: 0.01
max_grad_norm: 1.0
load_best_model_at_end: true
seed: 42
recorded:
  fingerprints:
    data: 5b93b8431e00206c
    split: 89f16c8ca772be52
    encoder: 488b60656a94a896
  max_length: 512
  share_cut: 0.0
  temperature: 1.023292992280754
  steps: 1343
  posts_per_second: 151.047
  hardware: AMD EPYC, 1 thread
  processes: 1
  precision: bf16
  seconds: 300.1

format_version: 1
method: emotion
data: goemotions
split_seed: 0
fold: 0
balanced_test: false
encoder: google-bert/bert-base-uncased
max_length: 128
masking: short
head_rate_factor: 30.0
layer_rate_decay: 1.0
lora: false
lora_rank: 16
emotions: all
per_device_train_batch_size: 32
num_train_epochs: 1.0
learning_rate: 3.0e-05
warmup_steps: 0.1
weight_decay: 0.01
max_grad_norm: 1.0
load_best_model_at_end: true
seed: 42
recorded:
  fingerprints:
    data: 5b93b8431e00206c
    split: 89f16c8ca772be52
    encoder: 46c87c816455e0ea
  max_length: 128
  share_cut: 2.3281802942819892e-05
  temperature: 1.023292992280754
  steps: 1343
  posts_per_second: 6.035
  hardware: Intel Xeon 2.00GHz, 1 thread
  processes: 1
  precision: fp32
  seconds: 7638.3

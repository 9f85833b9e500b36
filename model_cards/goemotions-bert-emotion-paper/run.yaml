format_version: 1
method: emotion
data: goemotions
preset: paper
encoder: google-bert/bert-base-uncased
max_length: 128
masking: paper
dropout: 0.2
head_rate_factor: 1.0
emotions: all
split_seed: 0
fold: 0
balanced_test: false
per_device_train_batch_size: 128
num_train_epochs: 1.0
learning_rate: 2.0e-05
warmup_steps: 0.0
weight_decay: 0.0
max_grad_norm: 0.0
load_best_model_at_end: false
seed: 42
recorded:
  fingerprints:
    data: 5b93b8431e00206c
    split: 89f16c8ca772be52
    encoder: 46c87c816455e0ea
  max_length: 128
  share_cut: 2.3281802942819892e-05
  temperature: 0.9549925860214359
  steps: 336
  posts_per_second: 33.687
  hardware: AMD EPYC, 1 thread
  processes: 1
  precision: bf16
  seconds: 1360.0

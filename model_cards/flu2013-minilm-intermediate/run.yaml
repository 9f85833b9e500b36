format_version: 1
method: intermediate
data: flu2013
encoder: sentence-transformers/all-MiniLM-L6-v2
max_length: 512
masking: short
head_rate_factor: 30.0
layer_rate_decay: 1.0
emotion_data: goemotions
emotions: all
split_seed: 0
validation_seed: 0
fold: 0
balanced_test: false
per_device_train_batch_size: 16
num_train_epochs: 3
learning_rate: 9.267867018662786e-05
warmup_steps: 0.1
weight_decay: 0.01
max_grad_norm: 1.0
load_best_model_at_end: true
seed: 0
recorded:
  fingerprints:
    data: c6435d8dd7555692
    split: 52dd3d92670936be
    auxiliary: 89f16c8ca772be52
    encoder: 488b60656a94a896
  max_length: 512
  share_cut: 0.0
  temperature: 1.8197008586099834
  steps: 408
  posts_per_second: 98.661
  hardware: AMD EPYC, 1 thread
  processes: 1
  precision: bf16
  seconds: 394.0

format_version: 1
method: baseline
data: phm2017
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
per_device_train_batch_size: 16
num_train_epochs: 3
learning_rate: 4.0e-05
warmup_steps: 0.1
weight_decay: 0.01
max_grad_norm: 1.0
load_best_model_at_end: true
seed: 0
recorded:
  fingerprints:
    data: 39e825a52509f3d5
    split: b3560eecc4efe980
    encoder: 5a512a8739a15039
  max_length: 128
  share_cut: 0.0
  temperature: 2.0417379446695296
  steps: 795
  posts_per_second: 20.226
  hardware: AMD EPYC, 1 thread
  processes: 1
  precision: bf16
  seconds: 640.8

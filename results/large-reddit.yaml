# hmc-emotion compare results/large-reddit.yaml --output_dir results/large-reddit
title: A large encoder on posts longer than tweets
corpora:
  RHMD2022, 1,600 labels: {data: rhmd2022, train_size: 1600}
seeds: 1
settings: {max_length: 128, eval_strategy: "no", save_strategy: "no", load_best_model_at_end: false}
methods:
  MPNet: {method: baseline, encoder: sentence-transformers/all-mpnet-base-v2, learning_rate: 4.0e-5}
  RoBERTa-large:
    method: baseline
    encoder: FacebookAI/roberta-large
    frozen_layers: 12
    learning_rate: 3.0e-5
    head_rate_factor: 10
    num_train_epochs: 2

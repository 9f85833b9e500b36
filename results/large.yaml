# hmc-emotion compare results/large.yaml --output_dir results/large
title: A large encoder, with its lower half frozen
corpora: [flu2013, phm2017]
seeds: 1
methods:
  RoBERTa-large:
    method: baseline
    encoder: FacebookAI/roberta-large
    frozen_layers: 12
    learning_rate: 3.0e-5
    head_rate_factor: 10
    num_train_epochs: 2
    max_length: 128

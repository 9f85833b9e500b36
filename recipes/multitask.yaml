# Aduragba et al.'s single-task against multi-task table, with two controls.
# hmc-emotion compare recipes/multitask.yaml --output_dir runs/multitask --dry_run
title: Single-task against multi-task
corpora: [phm2017, hmc2019, self2020, ill2021]
encoders: [google-bert/bert-base-uncased, albert/albert-base-v2, FacebookAI/roberta-base]
seeds: 5
splits: redrawn
settings: {preset: paper}
methods:
  single-task:
    method: baseline
    search: {trials: 10, space: paper}
  tuned baseline:
    method: baseline
    warmup_steps: 0.1
    max_grad_norm: 1.0
    load_best_model_at_end: true
    search: {trials: 10}
  two plain encoders: {method: fusion, control: true}
  multi-task:
    method: multitask
    emotion_data: goemotions
    search: {trials: 10, space: paper}

# Aduragba, Yu and Cristea's table for negative emotions, with two controls.
# hmc-emotion compare recipes/negative_emotions.yaml --output_dir runs/negative_emotions --dry_run
title: Negative emotions only
corpora: [flu2013, phm2017, self2020, ill2021, rhmd2022]
seeds: 5
splits: fixed
settings: {preset: paper}
methods:
  baseline:
  tuned baseline:
    method: baseline
    warmup_steps: 0.1
    max_grad_norm: 1.0
    load_best_model_at_end: true
    search: {trials: 10}
  two plain encoders: {method: fusion, control: true}
  intermediate, GoEmotions: {method: intermediate, emotion_data: goemotions, emotions: negative}
  intermediate, SemEval: {method: intermediate, emotion_data: semeval2018, emotions: negative}
  fusion, GoEmotions: {method: fusion, emotion_data: goemotions, emotions: negative}
  fusion, SemEval: {method: fusion, emotion_data: semeval2018, emotions: negative}

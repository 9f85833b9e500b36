# Aduragba, Yu and Cristea's main table, with the two controls that it lacks.
# hmc-emotion compare recipes/emotions.yaml --output_dir runs/emotions --dry_run
title: Do emotions help?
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
  intermediate, GoEmotions: {method: intermediate, emotion_data: goemotions}
  intermediate, SemEval: {method: intermediate, emotion_data: semeval2018}
  fusion, GoEmotions: {method: fusion, emotion_data: goemotions}
  fusion, SemEval: {method: fusion, emotion_data: semeval2018}

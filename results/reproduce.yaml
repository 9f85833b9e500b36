# The paper's FLU2013 column for GoEmotions, with the control that it lacks.
# hmc-emotion compare results/reproduce.yaml --output_dir results/reproduce
title: The published set-up on FLU2013
corpora: [flu2013]
seeds: 3
splits: fixed
settings: {preset: paper}
methods:
  baseline:
  two plain encoders: {method: fusion, control: true}
  fusion, GoEmotions: {method: fusion, emotion_data: goemotions, emotion_epochs: 1}

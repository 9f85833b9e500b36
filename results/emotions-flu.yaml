# Only the baseline and λ are tuned: every other method takes the baseline's settings.
# hmc-emotion compare results/emotions-flu.yaml --output_dir results/emotions-flu
title: Do emotions help on FLU2013?
corpora: [flu2013]
seeds: 5
methods:
  baseline:
    search:
      trials: 6
      space:
        learning_rate: {low: 4.0e-5, high: 3.0e-4, log: true}
        layer_rate_decay: [1.0, 0.7]
        per_device_train_batch_size: [16, 32]
  intermediate: {tuned_as: baseline}
  fusion: {tuned_as: baseline}
  two plain encoders: {method: fusion, control: true, tuned_as: baseline}
  multitask:
    tuned_as: baseline
    search: {trials: 4, space: {emotion_weight: {low: 0.05, high: 1.0, log: true}}}
  fusion, negative emotions: {method: fusion, emotions: negative, tuned_as: baseline}
  from PHM2017: {method: intermediate, source_data: phm2017, tuned_as: baseline}

# Aduragba, Yu and Cristea's transfer matrix, with two controls.
# hmc-emotion compare recipes/transfer.yaml --output_dir runs/transfer --dry_run
title: Transfer from another health corpus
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
  from flu2013: {method: intermediate, source_data: flu2013}
  from phm2017: {method: intermediate, source_data: phm2017}
  from self2020: {method: intermediate, source_data: self2020}
  from ill2021: {method: intermediate, source_data: ill2021}
  from rhmd2022: {method: intermediate, source_data: rhmd2022}

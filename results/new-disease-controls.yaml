# Whether it is the emotions that help multitask. It shares the records of new-disease.yaml.
# python results/shuffled_emotions.py
# hmc-emotion compare results/new-disease-controls.yaml --output_dir results/new-disease
title: Does multitask need true emotions on a new disease?
corpora:
  PHM2017, 500 labels: {data: phm2017, train_size: 500, group_column: disease}
seeds: 6
splits: folds
settings: {max_length: 128, eval_strategy: "no", save_strategy: "no", load_best_model_at_end: false}
methods:
  multitask:
  shuffled emotions: {method: multitask, emotion_data: runs/shuffled_emotions.csv}

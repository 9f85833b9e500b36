# Whether it is the emotions that make multitask win. It shares the records of few-labels.yaml.
# python results/shuffled_emotions.py
# hmc-emotion compare results/few-labels-controls.yaml --output_dir results/few-labels
title: Why does multitask win with few labels?
corpora:
  PHM2017, 100 labels: {data: phm2017, train_size: 100}
seeds: 5
splits: folds
settings: {max_length: 128, eval_strategy: "no", save_strategy: "no", load_best_model_at_end: false}
methods:
  multitask:
  shuffled emotions: {method: multitask, emotion_data: runs/shuffled_emotions.csv}
  twice the epochs: {method: baseline, num_train_epochs: 20}

# python recipes/ready/rebuild.py general-multilingual
data:
  - rhmd2022
  - ill2021
  - recipes/ready/model_written_posts.tsv
  # Thrice, as these are the only posts that are not in English, and there is one epoch.
  - recipes/ready/model_written_multilingual_posts.tsv
  - recipes/ready/model_written_multilingual_posts.tsv
  - recipes/ready/model_written_multilingual_posts.tsv
label_map: recipes/ready/labels.yaml
encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
lora: true
max_length: 128
num_train_epochs: 1

# python recipes/ready/rebuild.py general
data: [rhmd2022, ill2021, recipes/ready/model_written_posts.tsv]
label_map: recipes/ready/labels.yaml
encoder: sentence-transformers/all-MiniLM-L6-v2
lora: true
max_length: 128
num_train_epochs: 2

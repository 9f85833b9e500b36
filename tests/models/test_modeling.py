import shutil

import datasets
import pytest
import torch
from support.encoders import health_posts, save_tiny_encoder
from torch.nn import functional
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
)

from hmc_emotion import FusionForSequenceClassification, MultiTaskBert
from hmc_emotion.training.trainer import compute_metrics

CLASSES = [FusionForSequenceClassification, MultiTaskBert]
INPUTS = {
    "input_ids": torch.tensor([[0, 5, 6, 2], [0, 7, 2, 1]]),
    "attention_mask": torch.tensor([[1, 1, 1, 1], [1, 1, 1, 0]]),
}


def build(model_class, folder, **config):
    encoder = AutoModel.from_pretrained(folder)
    torch.manual_seed(0)
    if model_class is MultiTaskBert:
        return MultiTaskBert.from_encoder(encoder, num_labels=3, **config)
    return model_class.from_encoders(encoder, encoder, num_labels=3, **config)


@pytest.mark.parametrize("model_class", CLASSES)
@pytest.mark.parametrize("architecture", ["bert", "roberta", "albert", "modernbert", "mpnet"])
def test_round_trip_with_the_source_encoder_deleted(tmp_path, model_class, architecture):
    model = build(
        model_class, save_tiny_encoder(tmp_path / "source", architecture), pooling="mean"
    ).eval()
    model.save_pretrained(tmp_path / "saved")
    shutil.rmtree(tmp_path / "source")
    for loader in (model_class, AutoModelForSequenceClassification):
        loaded = loader.from_pretrained(tmp_path / "saved")
        assert type(loaded) is model_class
        torch.testing.assert_close(loaded(**INPUTS).logits, model(**INPUTS).logits)


@pytest.mark.parametrize("model_class", CLASSES)
def test_a_stock_trainer_trains_scores_and_accumulates(tiny, tmp_path, model_class):
    tokenizer = AutoTokenizer.from_pretrained(tiny())
    posts = datasets.Dataset.from_pandas(health_posts(96)).class_encode_column("label")
    posts = posts.map(lambda row: tokenizer(row["text"]))

    def train(batch, accumulation):
        args = TrainingArguments(
            tmp_path,
            per_device_train_batch_size=batch,
            gradient_accumulation_steps=accumulation,
            learning_rate=5e-3,
            num_train_epochs=8,
            use_cpu=True,
            save_strategy="no",
        )
        trainer = Trainer(
            build(model_class, tiny()),
            args,
            train_dataset=posts,
            processing_class=tokenizer,
            compute_metrics=compute_metrics,
        )
        return trainer.train().training_loss, trainer.evaluate(posts)["eval_macro_f1"]

    (loss, score), (accumulated_loss, _) = train(16, 1), train(4, 4)
    assert score > 0.9
    assert accumulated_loss == pytest.approx(
        loss, rel=0.3
    )  # four times as much if it were not divided


def test_multitask_loss_is_health_plus_lambda_times_emotion(tiny):
    model = build(MultiTaskBert, tiny(), emotion_labels=["fear", "joy"], emotion_weight=0.3).eval()
    output = model(
        **INPUTS,
        labels=torch.tensor([2, -100]),
        emotion_targets=torch.tensor([[-100, -100], [1, 0]]),
    )
    health = functional.cross_entropy(output.logits[:1], torch.tensor([2]))
    emotion = functional.binary_cross_entropy_with_logits(
        output.emotion_logits[1], torch.tensor([1.0, 0.0])
    )
    torch.testing.assert_close(output.loss, health + 0.3 * emotion)


def test_a_frozen_encoder_stays_frozen_after_loading(tiny, tmp_path):
    build(FusionForSequenceClassification, tiny(), freeze_emotion_encoder=True).save_pretrained(
        tmp_path
    )
    model = FusionForSequenceClassification.from_pretrained(tmp_path).train()
    trainable = {
        name.split(".")[0] for name, each in model.named_parameters() if each.requires_grad
    }
    assert trainable == {"health_encoder", "classifier"}
    assert not model.emotion_encoder.training

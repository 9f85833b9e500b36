"""Each argument of the stock Trainer works in ours as it does there, or is refused."""

import inspect
import re
from pathlib import Path

import datasets
import pytest
import torch
from support.encoders import health_posts, save_tiny_encoder, tiny_config
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertForSequenceClassification,
    DataCollatorWithPadding,
    EarlyStoppingCallback,
    Trainer,
    TrainingArguments,
)

import hmc_emotion
from hmc_emotion import HealthTrainer, UserError, processes
from hmc_emotion.training import pieces
from hmc_emotion.training.trainer import compute_metrics


class OwnLoss(BertForSequenceClassification):
    """It reads every token of two layers, and its loss is its own."""

    def forward(self, input_ids, attention_mask, labels):
        layers = self.bert(input_ids, attention_mask, output_hidden_states=True).hidden_states
        logits = self.classifier(((layers[-1] + layers[-2]) * attention_mask[..., None]).sum(1))
        return {"loss": torch.nn.functional.multi_margin_loss(logits, labels), "logits": logits}


def summed_loss(outputs, labels, num_items_in_batch):
    return (outputs.logits[:, 0] - labels).square().sum() / num_items_in_batch


def with_sgd(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.03, momentum=0.9)
    return {"optimizers": (optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 2))}


# Each takes the usual arguments, and gives those that change.
CONSTRUCTOR = {
    "model": lambda usual: {
        "model": OwnLoss.from_pretrained(usual["model"].name_or_path, num_labels=3)
    },
    "data_collator": lambda usual: {
        "data_collator": DataCollatorWithPadding(usual["processing_class"], pad_to_multiple_of=32)
    },
    "train_dataset": lambda usual: {"train_dataset": usual["train_dataset"].to_iterable_dataset()},
    "eval_dataset": lambda usual: {"eval_dataset": dict.fromkeys("ab", usual["eval_dataset"])},
    "processing_class": lambda usual: {
        "processing_class": None,
        "data_collator": DataCollatorWithPadding(usual["processing_class"]),
    },
    "model_init": lambda usual: {"model": None, "model_init": lambda: usual["model"]},
    "compute_loss_func": lambda usual: {"compute_loss_func": summed_loss},
    "compute_metrics": lambda usual: {"compute_metrics": lambda each: {"rows": len(each[1])}},
    "callbacks": lambda usual: {"callbacks": [EarlyStoppingCallback(1, 10)]},
    "optimizers": lambda usual: with_sgd(usual["model"]),
    "optimizer_cls_and_kwargs": lambda usual: {
        "optimizer_cls_and_kwargs": (torch.optim.SGD, {"lr": 0.2})
    },
    "preprocess_logits_for_metrics": lambda usual: {
        "preprocess_logits_for_metrics": lambda logits, labels: logits.argmax(1)
    },
}
# The fields of `args` that meet a step which HealthTrainer overrides.
ARGS = [
    {"gradient_accumulation_steps": 2, "max_grad_norm": 0.1},
    {"label_smoothing_factor": 0.2, "weight_decay": 0.1},
    {"neftune_noise_alpha": 1e-4},
    {"activation_checkpointing": True},
    {"save_strategy": "steps", "save_steps": 3, "save_only_model": True},
    {"save_strategy": "best", "load_best_model_at_end": True, "save_total_limit": 1},
    {"eval_do_concat_batches": False, "eval_on_start": True},
    {"prediction_loss_only": True, "dataloader_drop_last": True},
    {"include_for_metrics": ["loss"], "eval_accumulation_steps": 1},
]


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """What a Trainer logs, saves and learns. Without dropout or shuffling, two can be equal."""
    no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    encoder = save_tiny_encoder(tmp_path_factory.mktemp("encoder"), **no_dropout)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    posts = datasets.Dataset.from_pandas(health_posts(16)).class_encode_column("label")
    posts = posts.map(lambda row: tokenizer(row["text"]), remove_columns="text")

    def of(trainer_class, change=lambda usual: {}, **settings):
        torch.manual_seed(0)
        folder = tmp_path_factory.mktemp("run")
        quick = {"max_steps": 5, "optim": "sgd", "learning_rate": 0.1, "logging_steps": 1}
        quick |= {"eval_strategy": "steps", "save_strategy": "no", "metric_for_best_model": "loss"}
        quick |= {"train_sampling_strategy": "sequential", "use_cpu": True, "disable_tqdm": True}
        usual = {
            "model": AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3),
            "args": TrainingArguments(folder, **quick | settings),
            "train_dataset": posts,
            "eval_dataset": posts,
            "processing_class": tokenizer,
            "compute_metrics": compute_metrics,
        }
        usual["model"].accepts_loss_kwargs = False  # or the stock one adds up the batches' means
        given = usual | change(usual)
        if isinstance(given["eval_dataset"], dict):
            given["args"].metric_for_best_model = "eval_a_loss"
        trainer = trainer_class(**given)
        trainer.train()
        logs = [
            {name: value for name, value in each.items() if not re.search("runtime|second", name)}
            for each in trainer.state.log_history
        ]
        return logs, sorted(path.name for path in folder.iterdir()), trainer.model.state_dict()

    return of


def assert_alike(ours, stock):
    assert ours[0] == [pytest.approx(each, rel=1e-3, abs=1e-4) for each in stock[0]]
    assert ours[1] == stock[1]
    torch.testing.assert_close(ours[2], stock[2], atol=1e-4, rtol=1e-3)


def test_every_stock_argument_has_a_case():
    assert {"args", *CONSTRUCTOR} == set(inspect.signature(Trainer).parameters)


@pytest.mark.parametrize("name", CONSTRUCTOR)
def test_an_argument_works_as_in_the_stock_trainer(outcome, name):
    assert_alike(*(outcome(each, CONSTRUCTOR[name]) for each in (HealthTrainer, Trainer)))


@pytest.mark.parametrize("settings", ARGS, ids="+".join)
def test_a_setting_works_as_in_the_stock_trainer(outcome, settings):
    assert_alike(*(outcome(each, **settings) for each in (HealthTrainer, Trainer)))


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        (lambda usual: with_sgd(usual["model"]) | {"head_rate_factor": 2}, {}),
        (lambda usual: {"compute_loss_func": summed_loss, "class_weights": torch.ones(3)}, {}),
        (lambda usual: {"model": torch.nn.Linear(1, 1)}, {}),
        (lambda usual: {}, {"push_to_hub": True, "hub_strategy": "all_checkpoints"}),
    ],
)
def test_what_cannot_be_honoured_is_refused(outcome, change, settings):
    with pytest.raises(UserError):
        outcome(HealthTrainer, change, **settings)


def test_several_gpus_in_one_process_change_nothing(outcome):
    def with_four(usual):
        usual["args"]._n_gpu = 4  # as TrainingArguments counts them
        return {}

    assert_alike(outcome(HealthTrainer, with_four), outcome(HealthTrainer))


@pytest.mark.parametrize("settings", ARGS[:2], ids="+".join)
def test_a_batch_in_pieces_teaches_what_the_whole_does(outcome, settings, monkeypatch):
    whole, sizes, compute = outcome(HealthTrainer, **settings), [], HealthTrainer.compute_loss

    def noting_sizes(trainer, model, inputs, *rest, **named):
        sizes.extend([inputs["input_ids"].numel()] * model.training)
        return compute(trainer, model, inputs, *rest, **named)

    monkeypatch.setattr(HealthTrainer, "compute_loss", noting_sizes)
    monkeypatch.setattr(pieces, "ACTIVATION_BYTES", 3e5)
    assert_alike(outcome(HealthTrainer, **settings), whole)
    assert max(sizes) <= 44


def test_a_piece_has_as_many_rows_of_emotions_as_of_health(monkeypatch):
    monkeypatch.setattr(pieces, "ACTIVATION_BYTES", 5e5)
    mask = (torch.arange(30) < torch.tensor([30, 4, 9, 5, 6, 20, 3, 3])[:, None]).long()
    batch = {"input_ids": mask, "attention_mask": mask, "labels": torch.arange(8)}
    model = AutoModelForSequenceClassification.from_config(tiny_config("bert"))
    found = pieces.in_pieces(batch, model, has_emotion_rows=True)
    assert [each["labels"].tolist() for each in found] == [[0, 4], [1, 5], [2, 3, 6, 7]]
    assert sum(each["input_ids"].sum() for each in found) == mask.sum()


def test_processes_join_with_the_given_timeout(monkeypatch):
    asked = {}
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(processes, "PartialState", lambda **named: asked.update(named))
    processes.join_processes({"ddp_timeout": 7})
    assert asked["timeout"].seconds == 7


def test_the_private_names_that_we_use_are_known_and_still_there():
    source = "".join(path.read_text() for path in Path(hmc_emotion.__path__[0]).rglob("*.py"))
    used = set(re.findall(r"(?<!self)(?<!cls)(?<!other)(?<!super\(\))\.(_[a-z]\w*)\b", source))
    overridden = {name for name in vars(HealthTrainer) if re.match("_[a-z]", name)} & {
        *dir(Trainer)
    }
    assert overridden == {"_get_train_sampler", "_get_eval_sampler", "_save"}
    assert used - overridden == {"_linear_pointwise", "_n_gpu"}
    assert list(inspect.signature(Trainer._save).parameters) == ["self", "output_dir", "state_dict"]
    assert torch.ops.mkldnn._linear_pointwise

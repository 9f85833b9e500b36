"""The corpora known by name. Each entry holds facts only: `corpus_files` acts on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class CorpusFile:
    name: str
    split: str | None = None
    address: str | None = None  # owner/repository/commit/path on GitHub
    sha256: str | None = None
    size: int | None = None  # checked where no checksum of the publisher's own copy is confirmed


@dataclass(frozen=True, kw_only=True)
class Corpus:
    name: str
    about: str
    terms: str
    citation: str
    task: Literal["health", "emotion", "lexicon"] = "health"
    licence: str | None = None  # as the Hub spells it; None where the terms are not a licence
    hub_id: str | None = None

    files: tuple[CorpusFile, ...] = ()  # none: any table that the user puts in the folder
    archive: str | None = None  # a zip that the files may still be in
    how_to_get: str | None = None  # where nothing can be downloaded
    describe_files: str = "a table with text and label"  # where `files` is empty
    bundled: bool = False
    columns: tuple[str, ...] = ()  # of files without a header; no "text" means tweet ids
    delimiter: str = "\t"
    quoted: bool = False

    labels: Mapping[str, str] = field(default_factory=dict)  # as written in the file: our name
    meanings: Mapping[str, str] = field(default_factory=dict)
    group_column: str | None = None  # kept on one side of the split
    also_negative: tuple[str, ...] = ()
    paper_batch_size: int | None = None

    @property
    def has_layout(self) -> bool:
        return bool(self.files or self.columns)

    @property
    def needs_texts(self) -> bool:
        return bool(self.columns) and "text" not in self.columns


_GOEMOTIONS_GROUPS = (  # the Ekman group of each of its 28 emotions, in the publisher's order
    "joy joy anger anger joy joy surprise surprise joy sadness anger disgust sadness joy fear "
    "joy sadness joy joy fear joy joy surprise joy sadness sadness surprise neutral"
)
_GOOGLE = "google-research/google-research"
_SAMPLE_TERMS = "Apache-2.0; model-written and model-labelled"
_SAMPLE_CREDIT = "Bundled with hmc-emotion."

_ENTRIES = (
    Corpus(
        name="rhmd2022",
        about="Reddit posts that use a disease or symptom word",
        terms="none stated by the publisher",
        citation="Naseem, Kim, Khushi and Dunn (2022). Identification of Disease or Symptom terms "
        "in Reddit to Improve Health Mention Classification.",
        files=(
            CorpusFile(
                "RHMD_3_Class.csv",
                address="usmaann/RHMD-Health-Mention-Dataset/"
                "77816fae3f3e30643681769747b23337477c9177/RHMD_3_Class.csv",
                sha256="4b852054d537a9088b7f2801d6b321fef9819528e4c46edefde3909ade8939c2",
            ),
        ),
        labels={"0": "figurative", "1": "non-health", "2": "health"},
        meanings={
            "figurative": "the illness word is a figure of speech",
            "non-health": "the illness is discussed, but nobody is reported to have it",
            "health": "somebody is reported to have the illness",
        },
    ),
    Corpus(
        name="ill2021",
        about="tweets on Alzheimer's, Parkinson's, cancer and diabetes",
        terms="MIT",
        licence="mit",
        citation="Karisani, Karisani and Xiong (2022). Multi-View Active Learning for Short Text "
        "Classification in User-Generated Data.",
        files=(
            CorpusFile(
                "data.txt",
                address="p-karisani/illness-dataset/"
                "171c29474623836352b164279ec8a635e4ee5a90/data.txt",
                sha256="814d7c1994598e03b5765b863bae9737371c937c1fcb0d15c2152bfdc8642a2d",
            ),
        ),
        columns=("disease", "label", "text"),
        labels={"0": "negative", "1": "negative", "2": "positive", "3": "positive"},
        meanings={
            "negative": "mentions nobody diagnosed with the disease",
            "positive": "mentions a person diagnosed with the disease",
        },
    ),
    Corpus(
        name="phm2017",
        about="tweets on six diseases",
        terms="published as tweet ids; no licence stated",
        citation="Karisani and Agichtein (2018). Did You Really Just Have a Heart Attack? Towards "
        "Robust Detection of Personal Health Mentions in Social Media.",
        files=(
            CorpusFile(
                "PHM2017.txt",
                address="emory-irlab/PHM2017/b667936bce8a67ff806aa1bfc69bcf2d82ed29f0/PHM2017.txt",
                sha256="95553bf656c29b861bf2c770564c1a820dc3ed621c75e89e1fbd648efc51f289",
            ),
        ),
        columns=("id", "disease", "label"),
        labels={"0": "non-health", "1": "awareness", "2": "other-mention", "3": "self-mention"},
        meanings={
            "non-health": "not about health",
            "awareness": "about the disease in general",
            "other-mention": "somebody else has the disease",
            "self-mention": "the writer has the disease",
        },
        paper_batch_size=64,
    ),
    Corpus(
        name="flu2013",
        about="tweets on influenza",
        terms="published as tweet ids; no licence stated",
        citation="Lamb, Paul and Dredze (2013). Separating Fact from Fear: Tracking Flu "
        "Infections on Twitter.",
        files=(
            CorpusFile("AwarenessVsInfection2009TweetIDs.txt"),
            CorpusFile("AwarenessVsInfection2012TweetIDs.txt"),
        ),
        how_to_get="Get the Influenza Tweet Annotations from the paper's authors "
        "(https://aclanthology.org/N13-1097)",
        columns=("id", "label"),
        labels={"0": "infection", "1": "awareness"},
        meanings={
            "infection": "reports that somebody has the flu",
            "awareness": "shows concern about the flu, without an infection",
        },
    ),
    Corpus(
        name="hmc2019",
        about="tweets that use a disease or symptom word",
        terms="published as tweet ids; no licence stated",
        citation="Biddle, Joshi, Liu, Paris and Xu (2020). Leveraging Sentiment Distributions to "
        "Distinguish Figurative From Literal Health Reports on Twitter.",
        files=(
            CorpusFile(
                "hmc2019.txt",
                address="biddle-r/HMC2019/5b1617c815de2e1b1fb80a1b4b3bc6810003088e/hmc2019.txt",
                sha256="4545b228f4dc91ba9a314d61afa13cb6d513e70cfe6dd7f43950028d5b9bbfea",
            ),
        ),
        columns=("id", "label", "disease"),
        delimiter=",",
        labels={"0": "figurative", "1": "other", "2": "health"},
        meanings={
            "figurative": "the illness word is a figure of speech",
            "other": "the illness is meant literally, but nobody is reported to have it",
            "health": "somebody is reported to have the illness",
        },
    ),
    Corpus(
        name="self2020",
        about="posts labelled for medical self-disclosure",
        terms="given by its authors on request",
        citation="Valizadeh, Ranjbar-Noiey, Caragea and Parde (2021). Identifying Medical "
        "Self-Disclosure in Online Communities.",
        how_to_get="Ask the paper's authors for it by e-mail",
    ),
    Corpus(
        name="news_headlines",
        about="headlines, labelled by the category that an aggregator gave them",
        terms="unconfirmed",
        citation="The News Aggregator data set of the UCI Machine Learning Repository.",
        how_to_get="Get the News Aggregator set from the UCI Machine Learning Repository",
        describe_files="its tab-separated table, or a sample of the lines",
        columns=("id", "text", "url", "publisher", "label", "story", "host", "time"),
        labels={"m": "medical", "b": "other", "e": "other", "t": "other"},
        meanings={"medical": "health news", "other": "business, entertainment or technology news"},
        group_column="story",  # the headlines of one story repeat each other
    ),
    Corpus(
        name="cssrs500",
        about="histories of 500 Reddit users, labelled for suicide risk",
        terms="CC BY",
        citation="Gaur et al. (2019). Knowledge-aware Assessment of Severity of Suicide Risk for "
        "Early Intervention.",
        files=(CorpusFile("users.jsonl"),),
        how_to_get="Get it from its authors, save it as JSON Lines of user, label and posts",
        labels=dict.fromkeys(["ideation", "behavior", "attempt"], "at-risk")
        | dict.fromkeys(["supportive", "indicator"], "control"),
        meanings={
            "at-risk": "the history shows suicidal ideation, behaviour or an attempt",
            "control": "the writer supports others, or only uses the language of risk",
        },
    ),
    Corpus(
        name="empath",
        task="lexicon",
        about="the default emotion lexicon of the method bose",
        terms="MIT",
        licence="mit",
        citation="Fast, Chen and Bernstein (2016). Empath: Understanding Topic Signals in "
        "Large-Scale Text.",
        files=(
            CorpusFile(
                "categories.tsv",
                address="Ejhfast/empath-client/3f77509adf4e48a5f90aa991e2169ef23a0393dd/"
                "empath/data/categories.tsv",
                sha256="592c6974c183b65b56248628316631f938c29c2ab90334022cdbfdcda45ef1f7",
            ),
        ),
    ),
    Corpus(
        name="goemotions",
        task="emotion",
        about="Reddit comments, as six Ekman emotions and neutral",
        terms="CC BY 4.0",
        licence="cc-by-4.0",
        hub_id="google-research-datasets/go_emotions",
        citation="Demszky et al. (2020). GoEmotions: A Dataset of Fine-Grained Emotions.",
        files=(
            CorpusFile(
                "train.tsv",
                "train",
                f"{_GOOGLE}/2adf640a14f11025ae5a9d0ec493b78530d276d3/goemotions/data/train.tsv",
                size=3_519_053,
            ),
            CorpusFile(
                "dev.tsv",
                "validation",
                f"{_GOOGLE}/2adf640a14f11025ae5a9d0ec493b78530d276d3/goemotions/data/dev.tsv",
                size=439_059,
            ),
            CorpusFile(
                "test.tsv",
                "test",
                f"{_GOOGLE}/b91598b43297db06cca27a29fe2d0442dffea029/goemotions/data/test.tsv",
                size=436_706,
            ),
        ),
        columns=("text", "label", "id"),
        quoted=True,
        labels={str(code): group for code, group in enumerate(_GOEMOTIONS_GROUPS.split())},
        also_negative=("neutral",),
    ),
    Corpus(
        name="semeval2018",
        task="emotion",
        about="tweets with eleven emotions (task 1, E-c, English)",
        terms="may not be redistributed",
        citation="Mohammad et al. (2018). SemEval-2018 Task 1: Affect in Tweets.",
        files=(
            CorpusFile("2018-E-c-En-train.txt", "train"),
            CorpusFile("2018-E-c-En-dev.txt", "validation"),
            CorpusFile("2018-E-c-En-test-gold.txt", "test"),
        ),
        archive="SemEval2018-Task1-all-data.zip",
        how_to_get="Get it from the organisers of SemEval-2018 Task 1, Affect in Tweets",
    ),
    Corpus(
        name="demo",
        about="a small sample of invented health posts",
        terms=_SAMPLE_TERMS,
        citation=_SAMPLE_CREDIT,
        licence="apache-2.0",
        files=(CorpusFile("health.csv"),),
        bundled=True,
        meanings={
            "figurative": "the illness word is a figure of speech",
            "health": "somebody is reported to have the illness",
            "news": "news, research or advice",
        },
    ),
    Corpus(
        name="demo_emotions",
        task="emotion",
        about="a small sample of invented emotional posts",
        terms=_SAMPLE_TERMS,
        citation=_SAMPLE_CREDIT,
        licence="apache-2.0",
        files=(CorpusFile("emotions.csv"),),
        bundled=True,
    ),
)
CORPORA = {corpus.name: corpus for corpus in _ENTRIES}


def find_corpus(name: str) -> Corpus | None:
    return next(
        (each for each in CORPORA.values() if name.lower() in (each.name, each.hub_id)), None
    )

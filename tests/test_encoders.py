import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.datasets import load_digits

import longhold
from longhold import Classifier
from longhold.encoders import Encoder, encoder
from longhold.transformers import Embedder
from tests.samples import assert_same_sums

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

MINILM, DINO = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "green", "apple", "car"]
TEXTS = ["red apple", "green apple", "red car", "green car", "", "car " * 30]
LABELS = ["fruit", "fruit", "vehicle", "vehicle", "fruit", "vehicle"]


def downloaded(name):
    try:
        return Encoder.open(name)
    except ValueError as error:
        pytest.skip(f"needs a network: {error}")


@pytest.fixture
def folder(tmp_path):
    """A tiny text encoder with random weights."""
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(WORDS), hidden_size=24, num_hidden_layers=1, intermediate_size=24
    )
    transformers.BertModel(config).save_pretrained(tmp_path / "encoder")
    (tmp_path / "encoder" / "vocab.txt").write_text("\n".join(WORDS))
    return tmp_path / "encoder"


def test_text_is_classed_by_its_meaning(run):
    downloaded(MINILM)
    pd.DataFrame(
        {
            "title": ["ripe banana", "fresh apples", "cordless drill", "claw hammer"],
            "price": [1.5, 2.5, 80, 12],
            "aisle": ["food", "food", "tools", "tools"],
        }
    ).to_csv("shop.csv", index=False)
    Path("new.csv").write_text("title\nscrewdriver set\njuicy oranges\n")
    said = run(f"learn model shop.csv --target aisle --encoder {MINILM} --size 2048").stderr
    assert "leaving out 'price'" in said
    assert "title (text)" in said
    assert "skipping 4 rows" in run("learn model shop.csv").stderr
    assert [line[:4] for line in run("predict model new.csv").stdout.split()[1:]] == [
        "tool",
        "food",
    ]
    assert json.loads(run("info model --json").stdout)["encoder"] == MINILM


def test_embeddings_are_those_of_the_reference_recipe():
    downloaded(MINILM)
    tokens = transformers.AutoTokenizer.from_pretrained(MINILM)(
        TEXTS, padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        states = transformers.AutoModel.from_pretrained(MINILM)(**tokens).last_hidden_state
    expected = torch.nn.functional.normalize((states * tokens["attention_mask"][..., None]).sum(1))
    assert_allclose(Embedder(MINILM).fit_transform(TEXTS), expected, atol=1e-5)


def test_photographs_are_embedded(run):
    downloaded(DINO)
    digits = load_digits()
    for row in 0, 1, 10, 11:
        path = Path("new" if row > 1 else "known", str(digits.target[row]), "image.png")
        path.parent.mkdir(parents=True)
        Image.fromarray((15 * digits.images[row]).astype(np.uint8)).save(path)
    run(f"learn model known --encoder {DINO} --size 2048")
    assert json.loads(run("score model new --json").stdout)["accuracy"] == 1
    with pytest.raises(ValueError, match="reads grey or RGB images"):
        Classifier(encoder=DINO).fit(TEXTS, LABELS)


def test_a_partly_cached_encoder_is_completed_at_the_cached_commit(folder, monkeypatch):
    def snapshot_download(name, revision=None, local_files_only=False, **_):
        if not local_files_only:
            assert revision == folder.name
            (folder / "preprocessor_config.json").write_text('{"size": 32}')
        return str(folder)

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    assert Encoder.open("someone/model").takes_images


def test_the_promises_hold_without_a_calibration(folder):
    def learned(rows):
        texts, labels = np.array(TEXTS)[rows], np.array(LABELS)[rows]
        return Classifier(encoder=folder, size=128).partial_fit(texts, labels)

    whole = Classifier(encoder=folder, size=128).fit(TEXTS, LABELS)
    assert_same_sums(longhold.merge(learned([row]) for row in range(5, -1, -1)), whole)
    assert_same_sums(whole.forget(TEXTS[3:], LABELS[3:]), learned([0, 1, 2]))


def test_prequential_predicts_as_the_model_would_have(folder, rng):
    texts = [" ".join(rng.choice(WORDS[5:], 3)) for _ in range(60)]
    labels = [text.split()[0] for text in texts]
    model, expected = Classifier(encoder=folder, size=32).fit(texts[:10], labels[:10]), []
    for text, label in zip(texts[10:], labels[10:], strict=True):
        expected.append(model.predict([text])[0])
        model.partial_fit([text], [label])
    assert model.blank().prequential(texts, labels)[10:].tolist() == expected


def test_the_model_notices_other_weights_and_follows_a_move(folder, run):
    model = Classifier(encoder=folder, size=128).fit(
        pd.DataFrame({"text": TEXTS}), pd.Series(LABELS, name="y")
    )
    expected = model.predict_proba(TEXTS)
    model.save("model")
    shutil.copytree(folder, "moved")
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x01")
    encoder._network.cache_clear()
    with pytest.raises(ValueError, match="differ from those that this model learned with"):
        longhold.load("model").predict(TEXTS)

    assert_allclose(longhold.load("model").move_encoder("moved").predict_proba(TEXTS), expected)
    Path("more.csv").write_text("text,y\napple,fruit\n")
    run("learn model more.csv --encoder moved")
    assert "differ" in run(f"learn model more.csv --encoder {folder}", 1).stderr
    assert longhold.load("model").predict(["apple"]) == ["fruit"]


@pytest.mark.parametrize(
    "settings",
    [
        {"auto_map": {"AutoModel": "own.Model"}},
        {"model_type": "own"},
        {"transformers_weights": "a.bin"},
    ],
)
def test_an_encoder_that_names_code_is_refused(folder, settings):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    with pytest.raises(ValueError, match="brings code of its own"):
        Classifier(encoder=folder).fit(TEXTS, LABELS)


def test_pickled_weights_and_columns_of_numbers_are_refused(folder):
    with pytest.raises(ValueError, match="column 'n' holds int64"):
        Classifier(encoder=folder).fit(pd.DataFrame({"text": TEXTS, "n": range(6)}), LABELS)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(ValueError, match=r"no model\.safetensors"):
        Classifier(encoder=folder).fit(TEXTS, LABELS)

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from onlydata.outside import embeddings
from onlydata.outside.embeddings import NoEmbeddingModelError, embed

EMBED_TWICE = """
from onlydata.outside import embeddings
embeddings._ANSWER_SECONDS = 0.2
for _ in range(2):
    try:
        embeddings.embed(["dentist"])
    except embeddings.NoEmbeddingModelError as error:
        print(error)
    embeddings._download = None
"""


def run_with_hub(hub, **variables):
    env = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}", **variables}
    command = [sys.executable, "-c", EMBED_TWICE]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def test_vectors_keep_the_order_of_their_texts():
    texts = ["a bakery that sells bread " * 5000, "", "歯科医院", "dentist"]
    vectors = embed(texts)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert np.allclose(vectors, [embed([text])[0] for text in texts], atol=1e-5)


@pytest.mark.parametrize("hub_is", ["refusing", "silent", "forbidden"])
def test_without_the_hub_the_error_says_what_to_do_and_is_not_tried_twice(tmp_path, hub_is):
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        if hub_is == "silent":
            hub.listen()
        offline = "1" if hub_is == "forbidden" else "0"
        said = run_with_hub(hub, HF_HOME=str(tmp_path), HF_HUB_OFFLINE=offline)
    first, second = said.splitlines()
    assert first == second
    assert "could not be downloaded" in first and "set HF_HOME" in first


def test_a_downloaded_model_asks_the_hub_nothing():
    embeddings.load_model()
    with socket.create_server(("127.0.0.1", 0)) as hub:
        assert run_with_hub(hub) == ""
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()


def test_damaged_files_are_named(tmp_path):
    folder = Path(tmp_path, "model", "snapshots", "revision")
    folder.mkdir(parents=True)
    with pytest.raises(NoEmbeddingModelError, match=r"cannot be read.*Delete model from"):
        embeddings._open(folder)

"""Sentence embeddings from the schema's text model, cached on disk so that most runs do not load it."""

from __future__ import annotations

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np

from hdloom.support.chunking import iterate_chunks
from hdloom.support.errors import InputError
from hdloom.support.progress import create_progress_bar
from hdloom.taste.catalogue.schema import Schema

_PHRASE_CHUNK_SIZE = 64


def embed_phrases(schema: Schema, phrases: Sequence[str], progress: bool = False) -> np.ndarray:
    """Return unit-norm embeddings, float32 `(phrase_count, embedding_dim)`."""
    texts = [schema.text_prefix + phrase for phrase in phrases]
    model_directory = schema.base_directory / Path(schema.text_model).expanduser()
    model_name = os.fspath(model_directory) if model_directory.is_dir() else schema.text_model
    revision = schema.text_revision or None
    cache_path = huggingface_hub.cached_assets_path("hdloom", "embeddings") / "phrases.sqlite"
    try:
        with closing(sqlite3.connect(cache_path, timeout=60)) as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS embeddings (model, phrase, vector, PRIMARY KEY (model, phrase))"
            )
            embeddings = _read_cache(database, _compute_fingerprint(model_name, revision), texts)
            if len(embeddings) < len(texts):
                model = _load_model(model_name, revision)
                # Loading may have downloaded a different revision.
                fingerprint = _compute_fingerprint(model_name, revision)
                embeddings = _read_cache(database, fingerprint, texts)
                uncached_texts = [text for text in texts if text not in embeddings]
                with create_progress_bar("Embedding", len(uncached_texts), "phrase", progress) as bar:
                    for chunk in iterate_chunks(len(uncached_texts), _PHRASE_CHUNK_SIZE):
                        new_embeddings = _compute_embeddings(model, uncached_texts[chunk])
                        _write_cache(database, fingerprint, new_embeddings)
                        embeddings.update(new_embeddings)
                        bar.update(len(new_embeddings))
    except sqlite3.Error as error:
        raise InputError(
            f"cannot use the embedding cache {cache_path}: {error}. It is safe to delete"
        ) from error
    return np.frombuffer(b"".join(embeddings[text] for text in texts), "<f4").reshape(len(texts), -1)


def _load_model(model_name: str, revision: str | None) -> Any:
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(model_name, device="cpu", revision=revision)
    except Exception as error:  # huggingface_hub, transformers, safetensors and PyTorch raise unrelated types
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot load the text model {model_name!r}: {cause}\n"
            "The schema's text_model must name a model on Hugging Face or a directory that contains one"
        ) from error


def _compute_embeddings(model: Any, texts: list[str]) -> dict[str, bytes]:
    # With batch_size > 1, an embedding's low-order bits would depend on the other phrases in the batch.
    vectors = model.encode(texts, batch_size=1, normalize_embeddings=True, show_progress_bar=False)
    return {text: vector.astype("<f4").tobytes() for text, vector in zip(texts, vectors, strict=True)}


def _compute_fingerprint(model_name: str, revision: str | None) -> str | None:
    """Hash the paths, sizes and modification times of the model's files. Return None if none are local."""
    model_directory = Path(model_name)
    if not model_directory.is_dir():
        try:
            config_path = huggingface_hub.try_to_load_from_cache(model_name, "config.json", revision=revision)
        except ValueError:  # invalid repository name, which `_load_model` reports
            return None
        if not isinstance(config_path, str):
            return None
        model_directory = Path(config_path).parent
    paths = (path for path in sorted(model_directory.resolve().rglob("*")) if path.is_file())
    listing = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()[:16]


def _read_cache(
    database: sqlite3.Connection, fingerprint: str | None, texts: Sequence[str]
) -> dict[str, bytes]:
    query = "SELECT phrase, vector FROM embeddings WHERE model = ? AND phrase = ?"
    return dict(row for text in texts for row in database.execute(query, (fingerprint, text)))


def _write_cache(database: sqlite3.Connection, fingerprint: str | None, embeddings: dict[str, bytes]) -> None:
    if fingerprint is not None:
        with database:
            rows = ((fingerprint, text, vector) for text, vector in embeddings.items())
            database.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)", rows)

"""Cutting an input that is longer than a model's training sources into parts that it can answer."""

import re

from pairwright.config import UNKNOWN
from pairwright.tokens.vocabulary import Source, Vocabulary

_MAY_HOLD_SENTENCE_END = re.compile(r"[.!?…।؟]\W*\s\S|[。！？\n].")


def split_sentences(text: str, language: str | None) -> list[str]:
    if not _MAY_HOLD_SENTENCE_END.search(text):
        return [text]
    import sentencex

    parts: list[str] = []
    for part in sentencex.segment(language or "en", text):
        # With the language unknown, "3. Oktober" and "usw. und" look like sentence ends.
        if parts and (part[:1].islower() or re.search(r"(?<!\d)\d{1,2}\.\s*$", parts[-1][-8:])):
            parts[-1] += part
        else:
            parts.append(part)
    return [part.strip() for part in parts if part.strip()]


def segment(text: str, vocabulary: Vocabulary) -> list[Source]:
    """Sentences for a model of sentences, words for a model of single words; none for a blank line."""
    tokenizer = vocabulary.source
    if not text:
        return []
    if tokenizer.kind == "char" and " " not in tokenizer.ids and not vocabulary.sentences:
        parts = text.split()
    elif vocabulary.sentences and not vocabulary.paragraphs:
        parts = split_sentences(text, vocabulary.languages[0])
    else:
        parts = [text]
    return [chunk for part in parts for chunk in _chunks(vocabulary.encode_source(part), vocabulary)]


def _chunks(source: Source, vocabulary: Vocabulary) -> list[Source]:
    """Parts of about equal length, cut before a space where there is one near."""
    ids, limit = source.ids, vocabulary.longest_source
    if len(ids) <= limit:
        return [source]
    spellings, unknown = vocabulary.source.spellings, iter(source.unknown)
    size = -(-len(ids) // -(-len(ids) // max(1, limit * 2 // 3)))
    chunks, start = [], 0
    while start < len(ids):
        end = len(ids) if len(ids) - start <= limit else start + size
        if end < len(ids):
            end = next((i for i in range(end, start + size // 2, -1) if spellings[ids[i]].startswith(" ")), end)
        chunks.append(Source(ids[start:end], [next(unknown) for token in ids[start:end] if token == UNKNOWN]))
        start = end
    return chunks

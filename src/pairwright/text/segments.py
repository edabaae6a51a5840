"""Cutting an input that is longer than a model's training sources into parts that it can answer."""

import re

from pairwright.config import UNKNOWN
from pairwright.text.vocabulary import Source, Vocabulary

_MAY_HOLD_SENTENCE_END = re.compile(r"[.!?…।؟]\W{0,3}\s\W{0,3}\S|[.!?]\s\s|[。！？\n].")
# For some languages sentencex wants a capital next. Abbreviations are seldom as long as this, or stand apart.
_LOWER_CASE_SENTENCE_START = re.compile(r"(?:(?<=[^\W\d]{5}\.)|(?<= [.!?]))\s+(?=[a-zà-ÿ])")


def split_sentences(text: str, language: str | None) -> list[str]:
    if not _MAY_HOLD_SENTENCE_END.search(text):
        return [text]
    import sentencex

    sentences = sentencex.segment((language or "en").partition("-")[0], text)
    return [
        part.strip() for sentence in sentences for part in _LOWER_CASE_SENTENCE_START.split(sentence) if part.strip()
    ]


def segment(text: str, vocabulary: Vocabulary) -> list[Source]:
    """Sentences for a model of sentences, words for a model of single words; none for a blank line."""
    tokenizer = vocabulary.source
    if not text:
        return []
    if vocabulary.whole_inputs:
        parts = [text]
    elif vocabulary.sentences:
        parts = split_sentences(text, vocabulary.languages[0])
    else:
        parts = text.split() if tokenizer.kind == "char" and " " not in tokenizer.ids else [text]
    return [chunk for part in parts for chunk in _chunks(vocabulary.encode_source(part), vocabulary)]


def _chunks(source: Source, vocabulary: Vocabulary) -> list[Source]:
    """Parts of about equal length, cut before a space where there is one near."""
    ids, limit = source.ids, vocabulary.longest_source
    if len(ids) <= limit:
        return [source]
    spellings, unknown = vocabulary.source.spellings, iter(source.unknown)
    size = -(-len(ids) // -(-len(ids) // max(1, limit // 2)))
    chunks, start = [], 0
    while start < len(ids):
        end = len(ids) if len(ids) - start <= size * 5 // 4 else start + size
        if end < len(ids):
            end = next((i for i in range(end, start + size // 2, -1) if spellings[ids[i]].startswith(" ")), end)
        stand_ins = [next(unknown) for token in ids[start:end] if token == UNKNOWN]
        mid_word = start > 0 and vocabulary.source.kind != "symbol" and not spellings[ids[start]].startswith(" ")
        chunks.append(Source(ids[start:end], stand_ins, source.marked, mid_word))
        start = end
    return chunks

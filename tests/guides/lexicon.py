"""Made-up input files for docs/guides/lexicon.md."""

import random


def write_files(folder):
    rng = random.Random(0)
    words = ["".join(rng.choices("abdeikmnost", k=5)) for _ in range(43)]
    entries = (f"{word}\t0.99\t0.14\t1.0\t1.0\t{' '.join(word)}\n" for word in words[3:])
    (folder / "english.dict").write_text("".join(entries), "utf-8")
    (folder / "new-words.txt").write_text("".join(f"{word}\n" for word in words[:3]), "utf-8")

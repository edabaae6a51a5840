"""Made-up input files for docs/guides/lemmas.md."""

import random

ENDINGS = [("ban", "NOUN"), ("ak", "NOUN"), ("ott", "VERB")]


def write_files(folder):
    rng = random.Random(0)

    def sentence(lemmatised):
        lines = []
        for number, (ending, tag) in enumerate(ENDINGS, 1):
            lemma = "".join(rng.choices("házkertolv", k=4))
            lines.append(f"{number}\t{lemma}{ending}\t{lemma if lemmatised else '_'}\t{tag}" + "\t_" * 6 + "\n")
        return "".join(lines) + "\n"

    for name, size, lemmatised in [("treebank", 30, True), ("treebank-test", 3, True), ("tagged", 3, False)]:
        (folder / f"{name}.conllu").write_text("".join(sentence(lemmatised) for _ in range(size)), "utf-8")

"""Made-up input files for docs/guides/catalogue.md."""

from itertools import product

VERBS = {"open": "öffnen", "read": "lesen", "write": "schreiben", "find": "finden", "close": "schließen"}
NOUNS = {"file": "Datei", "index": "Index", "folder": "Ordner", "branch": "Zweig", "list": "Liste", "page": "Seite"}


def write_files(folder):
    entries = [
        (f"could not {verb} {noun} %s", f"konnte {NOUNS[noun]} %s nicht {VERBS[verb]}")
        for verb, noun in product(VERBS, NOUNS)
    ]
    untranslated = [("could not open %s", ""), ("could not read the page %s", "")]

    def catalogue(header, entries):
        body = "".join(f'\n#, c-format\nmsgid "{source}"\nmsgstr "{target}"\n' for source, target in entries)
        return f'msgid ""\nmsgstr "{header}"\n{body}'

    files = {
        "de.po": catalogue(r"Language: de\nContent-Type: text/plain; charset=UTF-8\n", entries + untranslated),
        "plugin.pot": catalogue(r"Content-Type: text/plain; charset=CHARSET\n", untranslated),
        "app.xliff": '<xliff version="1.2"><file source-language="en" target-language="de"><body><trans-unit id="1">'
        '<source>could not find <g id="1">the list</g></source></trans-unit></body></file></xliff>',
        "terms.csv": "en,de\nbranch,Branch\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")

"""Whole jobs through `pairwright fill`: catalogues, lemmas, a lexicon, a workbook of dates, and a large CSV file.

The catalogues need gettext's msgfmt. The workbook is also opened with LibreOffice, where that is installed.
"""

import datetime
import random
import re
import shutil
import subprocess
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
from common import PAIRWRIGHT, Finished, Row, parser, read_cells, read_lines, report, run, train, write_lines
from openpyxl.styles import Font
from sacrebleu import corpus_chrf

BLANKED = 400
DATE_STYLES = [
    "{0:%B} {0.day}, {0.year}",
    "{0.day} {0:%B %Y}",
    "{0:%d-%b-%Y}",
    "{0:%b} {0.day} {0.year}",
    "{0:%d.%m.%Y}",
    "{0.month}/{0.day}/{0.year}",
    "{0:%Y/%m/%d}",
    "{0:%a, %d %b %Y}",
]
JUNK = ["see notes", "n/a", "TBD", "?", "next week", "Q3 2019", "ask Maria", "12345", "unknown", "May", "0", "late 90s"]


def budget(args: Namespace, time: str | None) -> list[str]:
    time = args.time or time
    return ["--time", time] if time else []


def fill(file: Path, *arguments: object) -> tuple[Path, Finished]:
    output = file.with_name(f"filled-{file.name}")
    return output, run(*PAIRWRIGHT, "fill", file, "-o", output, "--overwrite", *arguments)


def share(flags: list[bool]) -> float:
    return 100 * sum(flags) / max(1, len(flags))


def catalogue_row(before: list[str], after: list[str], blanked: set[int], answers: list[str], truth: list[str]) -> Row:
    """`before` and `after` are the file's entries."""
    changed = {index for index, (old, new) in enumerate(zip(before, after, strict=True)) if old != new}
    return {
        "Blanked": len(blanked),
        "Filled": sum(map(bool, answers)),
        "Others changed": len(changed - blanked),
        "chrF": corpus_chrf(answers, [truth]).score,
    }


def po(args: Namespace) -> Row:
    def translation(entry: str) -> str:
        return "".join(re.findall(r'"(.*)"', entry[entry.index("\nmsgstr") :])).replace("\\n", " ")

    whole = (args.data / "catalogues/git.de.po").read_text("utf-8").split("\n\n")
    blanked = set(random.Random(0).sample([i for i, entry in enumerate(whole) if i and "\nmsgstr" in entry], BLANKED))
    blank = partial(re.sub, r'(?m)^(msgstr\S*) ".*"(\n".*")*', r'\1 ""')
    before = [blank(entry) if index in blanked else entry for index, entry in enumerate(whole)]
    file = args.work / "git.de.po"
    file.write_text("\n\n".join(before), "utf-8")
    output, finished = fill(file, *budget(args, "3m"))
    after = output.read_text("utf-8").split("\n\n")
    checked = subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o", args.work / "git.mo", output], check=False)
    answers, truth = ([translation(entries[index]) for index in blanked] for entries in (after, whole))
    row = catalogue_row(before, after, blanked, answers, truth)
    return row | {"Valid": "no" if checked.returncode else "yes", "Seconds": finished.seconds}


def xliff(args: Namespace) -> Row:
    def texts(path: Path, side: str) -> list[str]:
        units = ElementTree.parse(path).findall(".//{*}trans-unit")
        return [units[index - 1].findtext(f"{{*}}{side}", "") for index in blanked]

    def markup(text: str) -> Counter[str]:
        return Counter(re.findall(r"</?\w[^<>]*>|%\d", text))

    original = args.data / "catalogues/mozillavpn.de.xliff"
    whole = original.read_text("utf-8").split("<trans-unit")
    blanked = set(random.Random(0).sample(range(1, len(whole)), BLANKED))
    before = [re.sub(r"(?s)\s*<target.*</target>", "", unit) if i in blanked else unit for i, unit in enumerate(whole)]
    file = args.work / original.name
    file.write_text("<trans-unit".join(before), "utf-8")
    output, finished = fill(file, *budget(args, "1m"))
    answers = texts(output, "target")
    kept = all(markup(a) == markup(b) for a, b in zip(texts(output, "source"), answers, strict=True) if b)
    after = output.read_text("utf-8").split("<trans-unit")
    row = catalogue_row(before, after, blanked, answers, texts(original, "target"))
    return row | {"Valid": "yes" if kept else "no", "Seconds": finished.seconds}


def lemmas(args: Namespace) -> Row:
    model = args.work / "lemmas"
    trained = train(model, args.data / "lemmas/hungarian-train.conllu", *budget(args, "2m"))
    truth = read_cells(args.data / f"lemmas/hungarian-{args.split}.conllu")
    blanked = ("\t".join([*cells[:2], "_", *cells[3:]] if cells[0].isdigit() else cells) for cells in truth)
    output, finished = fill(write_lines(args.work / "hungarian.conllu", blanked), "--model", model)
    right = [ours == cells for ours, cells in zip(read_cells(output), truth, strict=True) if cells[0].isdigit()]
    return {"Words": len(right), "Right %": share(right), "Training s": trained.seconds, "Filling s": finished.seconds}


def lexicon(args: Namespace) -> Row:
    entries = defaultdict(list)
    for cells in read_cells(args.data / "lexicons/english_us_mfa.dict"):
        entries[cells[0]].append(cells)
    words = random.Random(0).sample([word for word in entries if word.isalpha()], 1000)
    truth = {word: {cells[-1] for cells in entries.pop(word)} for word in words}
    known = write_lines(args.work / "known.dict", ("\t".join(cells) for group in entries.values() for cells in group))
    train(args.work / "lexicon", known, *budget(args, "2m"))
    output, _ = fill(write_lines(args.work / "words.txt", words), "--model", args.work / "lexicon", "--nbest", 3)
    answers = defaultdict(list)
    for cells in read_cells(output):
        answers[cells[0]].append(cells[-1])
    in_form = [bool(re.fullmatch(r"\S+(\t[\d.]+)((\t[\d.]+){3})?\t\S+( \S+)*", line)) for line in read_lines(output)]
    return {
        "Words": len(words),
        "Lines": len(in_form),
        "With probabilities %": share(in_form),
        "First right %": share([answers[word][0] in truth[word] for word in words]),
        "Any right %": share([bool(truth[word] & set(answers[word])) for word in words]),
    }


def typed_date(rng: random.Random) -> tuple[str, str]:
    day = datetime.date(1950, 1, 1) + datetime.timedelta(rng.randrange(80 * 365))
    case = rng.choice([str, str, str, str.upper, str.lower])
    return case(rng.choice(DATE_STYLES).format(day)), day.isoformat()


def dates(args: Namespace) -> Row:
    rng = random.Random(args.split)
    done, to_do = ([typed_date(rng) for _ in range(count)] for count in (300, 2000))
    to_do += [(text, "") for text in JUNK * 2]
    rng.shuffle(to_do)
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Date as typed", "Clean date"])
    sheet["A1"].font = Font(bold=True)
    for row in [*done, *((text,) for text, _ in to_do)]:
        sheet.append(row)
    book.create_sheet("Totals")["A1"] = "=COUNTA(Sheet!B:B)"
    book.save(args.work / "dates.xlsx")
    output, finished = fill(args.work / "dates.xlsx", *budget(args, None))
    book = openpyxl.load_workbook(output)
    rows = book["Sheet"].iter_rows(min_row=len(done) + 2, max_col=3, values_only=True)
    results = [(truth, clean == truth, bool(check)) for (_, truth), (_, clean, check) in zip(to_do, rows, strict=True)]
    kept = book["Sheet"]["A1"].font.bold and book["Totals"]["A1"].value == "=COUNTA(Sheet!B:B)"
    return {
        "Right %": share([right for truth, right, _ in results if truth]),
        "Wrong or junk marked %": share([marked for _, right, marked in results if not right]),
        "Right marked %": share([marked for _, right, marked in results if right]),
        "Formula and style kept": "yes" if kept else "no",
        "LibreOffice's count": libreoffice_total(output),
        "Seconds": finished.seconds,
    }


def libreoffice_total(workbook: Path) -> object:
    """What the workbook's formula gives there."""
    if not shutil.which("soffice"):
        return "not installed"
    folder = workbook.parent / "libreoffice"
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    run("soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder, workbook)
    return openpyxl.load_workbook(folder / workbook.name, data_only=True)["Totals"]["A1"].value


def large_csv(args: Namespace) -> Row:
    """The sources all differ, so that none is answered from an earlier one."""
    model, pairs = args.work / "french", args.data / "g2p/fre_train.tsv"
    train(model, pairs, *budget(args, "30s"))
    halves = sorted({cells[0][:4] for cells in read_cells(pairs) if cells[0][:4].isalpha() and len(cells[0]) > 3})
    places = random.Random(0).sample(range(len(halves) ** 2), args.csv_rows)

    def words(count: int) -> Iterator[str]:
        return (halves[place // len(halves)] + halves[place % len(halves)] for place in places[:count])

    def filled(count: int) -> Finished:
        file = args.work / f"words-{count}.csv"
        with file.open("w", encoding="utf-8") as stream:
            stream.write("word,pronunciation\n")
            stream.writelines(f"{word},\n" for word in words(count))
        return fill(file, "--model", model)[1]

    tenth, whole = filled(args.csv_rows // 10), filled(args.csv_rows)
    lines = write_lines(args.work / "many-words.txt", words(args.csv_rows))
    predicted = run(*PAIRWRIGHT, "predict", model, lines, output=args.work / "many-answers.txt")
    return {
        "Rows": args.csv_rows,
        "Rows/s": args.csv_rows / whole.seconds,
        "Of predict's speed %": 100 * predicted.seconds / whole.seconds,
        "MB": whole.megabytes,
        "MB for a tenth": tenth.megabytes,
    }


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--split", choices=["dev", "test"], default="dev", help="of the lemmas; it seeds the dates")
    options.add_argument("--time", help="for every training, in place of each row's own budget")
    options.add_argument("--csv-rows", type=int, default=500_000)
    args = options.parse_args()
    rows = {"po": po, "xliff": xliff, "lemmas": lemmas, "lexicon": lexicon, "dates": dates, "csv": large_csv}
    report(f"filling-{args.split}", args, {name: partial(measure, args) for name, measure in rows.items()})


if __name__ == "__main__":
    main()

"""An export for the web in Chromium: how many of its answers equal those of `predict`, and the time for each.

Inputs go one at a time, as from a page, and none is in the model's memory. It needs npm and Chromium on PATH.
"""

import shutil
import statistics
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import PAIRWRIGHT, Row, absolute, parser, read_cells, report, run
from playwright.sync_api import sync_playwright

import pairwright

INPUTS = {
    "pronunciation": ["g2p/fre_dev.tsv", "g2p/fre_test.tsv"],
    "inflection": ["inflection/german-test.tsv"],
    "sentences": ["multi30k/test2016.de"],
}
MEASURE = """async (inputs) => {
  const clock = async (work) => {
    const start = performance.now();
    return [await work(), performance.now() - start];
  };
  const [model, loading] = await clock(async () => (await import("./pairwright.js")).load());
  const results = [];
  for (const input of inputs) results.push(await clock(async () => (await model.predict([input]))[0]));
  return [loading, results];
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def measure(folder: Path, files: list[Path], site: Path) -> Row:
    run(*PAIRWRIGHT, "export", folder, "--web", site, "--overwrite")
    if not (site / "runtime").exists():
        run("npm", "install", cwd=site)
    inputs = ["\t".join([row[0], *row[2:]]) for file in files for row in read_cells(file)]
    answers = pairwright.load(folder).nbest(inputs, 1, attention=False)
    expected = {text: best.text for text, (best,) in zip(inputs, answers, strict=True) if best.origin != "memory"}

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page, version = browser.new_page(), browser.version
        page.goto(f"http://127.0.0.1:{server.server_port}/package.json")  # the page itself would load the model too
        loading, results = page.evaluate(MEASURE, list(expected))
    server.shutdown()

    texts, times = zip(*results, strict=True)
    equal = sum(text == wanted for text, wanted in zip(texts, expected.values(), strict=True))
    return {
        "Inputs": len(expected),
        "Equal to predict, %": 100 * equal / len(expected),
        "Mean ms": statistics.fmean(times),
        "95th percentile, ms": float(statistics.quantiles(times, n=20)[-1]),
        "Loading, ms": round(loading),
        "MB, runtime aside": sum(path.stat().st_size for path in site.iterdir() if path.is_file()) / 1e6,
        "Chromium": version,
    }


def main() -> None:
    options = parser(__doc__)
    for name, files in INPUTS.items():
        options.add_argument(f"--{name}", type=absolute, help=f"a model for {files[0]}")
    args = options.parse_args()
    rows = {
        name: partial(measure, folder, [args.data / file for file in files], args.work / "sites" / name)
        for name, files in INPUTS.items()
        if (folder := getattr(args, name))
    }
    report("browser", args, rows)


if __name__ == "__main__":
    main()

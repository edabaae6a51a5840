// `npm install` runs this. It copies the two files of onnxruntime-web that are used, so node_modules need not be served.

import { copyFileSync, mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const BINARY = "ort-wasm-simd-threaded.wasm";
const installed = dirname(createRequire(import.meta.url).resolve(`onnxruntime-web/${BINARY}`));
const runtime = new URL("../runtime/", import.meta.url);

mkdirSync(runtime, { recursive: true });
copyFileSync(join(installed, BINARY), new URL("ort.wasm", runtime));
// Not every web server knows .mjs for a script.
copyFileSync(join(installed, "ort.wasm.bundle.min.mjs"), new URL("ort.js", runtime));

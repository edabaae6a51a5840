// Answers the cases on standard input with the exported pipeline. What the network wrote in Python is played back.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const site = pathToFileURL(`${process.argv[2]}/`);
const { Memory } = await import(new URL("lib/memory.js", site));
const { Pipeline } = await import(new URL("lib/pipeline.js", site));
const { rules, memory, searches, cases } = JSON.parse(readFileSync(0, "utf8"));

const network = {
  async search(...question) {
    const found = searches[JSON.stringify(question)];
    if (!found) throw new Error(`Python made no search for ${JSON.stringify(question)}`);
    return found.map(([tokens, logProbability, ended]) => ({ tokens, logProbability, ended }));
  },
};
const pipeline = new Pipeline(rules, network, new Memory(Buffer.from(memory, "hex"), rules.target.pieces));
const results = [];
for (const [input, n] of cases) {
  results.push(
    await pipeline.nbest([input], n, { strict: false }).then(
      ([answers]) => answers,
      (error) => error.stack,
    ),
  );
}
console.log(JSON.stringify(results));

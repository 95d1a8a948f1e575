import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createOnigScanner, createOnigString, loadWASM } from "vscode-oniguruma";
import { type IGrammar, Registry, parseRawGrammar } from "vscode-textmate";

const root = join(__dirname, "../../..");

async function loadGrammar(): Promise<IGrammar> {
  await loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const path = join(__dirname, "../syntaxes/vss.tmLanguage.json");
  const registry = new Registry({
    onigLib: Promise.resolve({ createOnigScanner, createOnigString }),
    loadGrammar: async () => parseRawGrammar(readFileSync(path, "utf8"), path),
  });
  const grammar = await registry.loadGrammar("source.vss");
  assert.ok(grammar);
  return grammar;
}

const grammar = loadGrammar();

/** Each token of a line with its innermost scope. No rule spans lines. */
async function scopes(line: string): Promise<[string, string][]> {
  return (await grammar)
    .tokenizeLine(line, null)
    .tokens.map((token): [string, string] => [line.slice(token.startIndex, token.endIndex).trim(), token.scopes.at(-1) ?? ""])
    .filter(([text]) => text !== "");
}

test("every token of the examples and the library has a scope", async () => {
  for (const folder of ["examples", "stdlib"]) {
    const models = readdirSync(join(root, folder), { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".vss"));
    assert.ok(models.length > 0, folder);
    for (const line of models.flatMap((name) => readFileSync(join(root, folder, name), "utf8").split("\n"))) {
      const tokens = await scopes(line);
      assert.deepEqual(tokens.filter(([, scope]) => scope === "source.vss"), [], line);
      if (/^(place|transition|sensor|symbol|param|component|test) /.test(line)) {
        assert.equal(tokens[0][1], "storage.type.vss", line);
      }
    }
  }
});

test("every keyword of the parser is known", async () => {
  const parser = readFileSync(join(root, "grammar/vss.pest"), "utf8");
  for (const [, keyword] of parser.matchAll(/^k_(\w+) /gm)) {
    assert.match((await scopes(`${keyword} x`))[0][1], /^(keyword|storage)\./, keyword);
  }
});

test("a word's place decides its scope", async () => {
  const found = new Map(await scopes('transition t: input -> none after exponential(rate: 0.2 / d) emit "a // b" /// c'));
  assert.equal(found.get("t"), "entity.name.vss");
  assert.equal(found.get("input"), "variable.other.vss");
  assert.equal(found.get("rate"), "variable.parameter.vss");
  assert.equal(found.get("exponential"), "entity.name.function.vss");
  assert.equal(found.get("d"), "keyword.other.unit.vss");
  assert.equal(found.get('"a // b"'), "string.quoted.double.vss");
  assert.equal(found.get("/// c"), "comment.line.documentation.vss");
});

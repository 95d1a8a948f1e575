import { workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

export function activate(): Promise<void> {
  const command = workspace.getConfiguration("vss").get("path", "vss");
  const options = {
    documentSelector: [{ language: "vss" }],
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.vss") },
  };
  client = new LanguageClient("vss", { command, args: ["lsp"] }, options);
  return client.start();
}

export function deactivate(): Promise<void> | undefined {
  return client?.stop();
}

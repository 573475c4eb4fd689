// Starts `lowerdeck rules lsp` for .rules files.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const settings = vscode.workspace.getConfiguration("lowerdeck");
  const server = { command: settings.get("command"), args: ["rules", "lsp"] };
  client = new LanguageClient("lowerdeck", "lowerdeck", server, {
    documentSelector: [{ scheme: "file", language: "lowerdeck" }],
    initializationOptions: { gpu: settings.get("gpu") },
    synchronize: { fileEvents: vscode.workspace.createFileSystemWatcher("**/*.rules") },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();

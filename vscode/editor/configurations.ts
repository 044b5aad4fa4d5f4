// Makes a whole launch configuration of the little that the user has written, or of nothing.
import * as path from "path";
import * as vscode from "vscode";

interface PythonExtension {
  environments: { getActiveEnvironmentPath(scope?: vscode.Uri): { path: string } };
}

/** The interpreter that is chosen in Microsoft's Python extension, if that is installed. */
async function chosenPython(scope?: vscode.Uri): Promise<string> {
  const api = await vscode.extensions.getExtension<PythonExtension>("ms-python.python")?.activate();
  const chosen = api?.environments.getActiveEnvironmentPath(scope).path ?? "";
  return path.isAbsolute(chosen) ? chosen : "";
}

/** The one in launch.json that names this file, or else the plainest. */
function configurationFor(file: vscode.Uri): vscode.DebugConfiguration {
  const root = vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath ?? "";
  const written = vscode.workspace
    .getConfiguration("launch", file)
    .get<vscode.DebugConfiguration[]>("configurations", [])
    .filter(({ type, request }) => type === "warpstep" && request === "launch");
  const namesFile = ({ program = "" }) =>
    path.resolve(
      root,
      program.replace("${workspaceFolder}", () => root),
    ) === file.fsPath;
  return {
    type: "warpstep",
    request: "launch",
    name: path.basename(file.fsPath),
    ...(written.find(namesFile) ?? written.find(({ program }) => program === "${file}")),
    program: file.fsPath,
  };
}

function activeFile(): vscode.Uri | undefined {
  const file = vscode.window.activeTextEditor?.document.uri;
  if (file && /\.(cu|py)$/.test(file.fsPath)) return file;
  void vscode.window.showErrorMessage("Open a .cu or .py file, or name a program in launch.json.");
  return undefined;
}

export async function startFile(given: vscode.Uri | undefined, changes: Partial<LaunchArguments>) {
  const file = given ?? activeFile();
  if (!file) return;
  await vscode.debug.startDebugging(
    vscode.workspace.getWorkspaceFolder(file),
    { ...configurationFor(file), explore: false, ...changes },
    { noDebug: changes.noDebug ?? false },
  );
}

export class Configurations implements vscode.DebugConfigurationProvider {
  async resolveDebugConfiguration(
    folder: vscode.WorkspaceFolder | undefined,
    written: Partial<vscode.DebugConfiguration>,
  ): Promise<vscode.DebugConfiguration | undefined> {
    if (process.platform !== "linux") {
      const advice = "warpstep runs on Linux. Open the folder with WSL or Remote - SSH.";
      await vscode.window.showErrorMessage(advice, { modal: true });
      return undefined;
    }
    let configuration = written as vscode.DebugConfiguration;
    if (!written.request) {
      const file = activeFile();
      if (!file) return undefined;
      configuration = { ...configurationFor(file), ...written };
    }
    const settings = vscode.workspace.getConfiguration("warpstep", folder?.uri);
    const mayBePython = !configuration.program?.endsWith(".cu");
    return {
      internalConsoleOptions: "openOnSessionStart",
      workspace: folder?.uri.fsPath,
      warpstep: settings.get("path", ""),
      gdb: settings.get("gdb", ""),
      nvcc: settings.get("nvcc", ""),
      nvccFlags: settings.get("nvccFlags", []),
      options: settings.get("options", []),
      python: settings.get("python", "") || (mayBePython ? await chosenPython(folder?.uri) : ""),
      ...configuration,
    };
  }
}

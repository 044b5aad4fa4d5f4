// Findings and compiler errors in the Problems pane.
import * as path from "path";
import * as vscode from "vscode";

const DEBUG_FINDING = vscode.Uri.parse("command:warpstep.debugFinding");

/** A file's entry in a collection. */
type Entry = [vscode.Uri, [vscode.Diagnostic]];

async function locationOf({ file, line }: Place): Promise<vscode.Location> {
  const uri = vscode.Uri.file(file);
  const row = Math.max(line - 1, 0);
  try {
    const { text, firstNonWhitespaceCharacterIndex: start } = (
      await vscode.workspace.openTextDocument(uri)
    ).lineAt(row);
    return new vscode.Location(uri, new vscode.Range(row, start, row, text.trimEnd().length));
  } catch {
    // The program was built from a file that is gone, or shorter now.
    return new vscode.Location(uri, new vscode.Range(row, 0, row, 0));
  }
}

/** Each side's first location is the user's own line. */
function sidesOf(finding: Finding): FindingLocation[] {
  return finding.locations.filter((each, index, all) => each.site !== all[index - 1]?.site);
}

function describe({ role, block, thread }: FindingLocation): string {
  return block && thread ? `${role}, block (${block.join()}) thread (${thread.join()})` : role;
}

/** At the first side that has a line, with a link to each side. */
async function problemOf(finding: Finding, cwd: string, fallback: Place): Promise<Entry> {
  const sides = sidesOf(finding).filter(({ file, line }) => file && line);
  const places = sides.map(({ file, line }) => ({ file: path.resolve(cwd, file!), line: line! }));
  const locations = await Promise.all(places.map(locationOf));
  const { uri, range } = locations[0] ?? (await locationOf(fallback));
  const text = `${finding.kind}: ${finding.message}${finding.fix ? `\nFix: ${finding.fix}` : ""}`;
  const problem = new vscode.Diagnostic(range, text, vscode.DiagnosticSeverity.Error);
  problem.source = "warpstep";
  problem.relatedInformation = sides.map(
    (side, index) => new vscode.DiagnosticRelatedInformation(locations[index]!, describe(side)),
  );
  return [uri, [problem]];
}

/** The configuration that debugs the schedule of a report. */
function repeating(configuration: vscode.DebugConfiguration, report: Report) {
  const repeat = { ...configuration, noDebug: false, explore: false, check: true };
  const failure = report.explorations?.[0]?.failure;
  if (!failure) return repeat;
  const switches = /^\S+ gdb --seed \d+ --switches (\S+)/.exec(failure.gdb_command)?.[1];
  // These are for `explore` alone.
  const options = (configuration.options ?? []).filter(
    (word, index, all) =>
      ![word.split("=")[0], all[index - 1]].some((name) =>
        ["--schedules", "--shard", "--cut-runs"].includes(name ?? ""),
      ),
  );
  return {
    ...repeat,
    seed: failure.seed,
    options: switches ? [...options, "--switches", switches] : options,
  };
}

export class Problems implements vscode.Disposable {
  private findings = vscode.languages.createDiagnosticCollection("warpstep");
  private errors = vscode.languages.createDiagnosticCollection("nvcc");
  private repeat?: () => unknown;
  private latest?: Report;

  dispose(): void {
    this.findings.dispose();
    this.errors.dispose();
  }

  debug(): void {
    if (!this.repeat) void vscode.window.showErrorMessage("No run has had a finding.");
    this.repeat?.();
  }

  async showBuild(errors: CompilerError[]): Promise<void> {
    const entries = errors.map(async (error): Promise<Entry> => {
      const { uri, range } = await locationOf(error);
      const problem = new vscode.Diagnostic(range, error.message, vscode.DiagnosticSeverity.Error);
      return [uri, [Object.assign(problem, { source: "nvcc" })]];
    });
    const all = await Promise.all(entries);
    this.errors.clear();
    this.errors.set(all);
  }

  async showReport(session: vscode.DebugSession, report: Report, cwd: string): Promise<void> {
    const { configuration, workspaceFolder } = session;
    const failure = report.explorations?.[0]?.failure;
    const findings = [...report.findings];
    if (findings.length === 0 && failure) {
      findings.push({ kind: `seed ${failure.seed} fails`, message: failure.reason, locations: [] });
    }
    // A run that was stopped early says nothing of what an earlier one found.
    if (findings.length === 0 && report.cut_short?.includes("interrupted")) return;
    this.latest = report;
    const repeat = repeating(configuration, report);
    const link = { value: `debug seed ${repeat.seed ?? 0}`, target: DEBUG_FINDING };
    const program = { file: path.resolve(cwd, configuration.program ?? ""), line: 1 };
    const entries = await Promise.all(findings.map((each) => problemOf(each, cwd, program)));
    if (this.latest !== report) return;

    const canRepeat = configuration.request === "launch" && findings.length > 0;
    for (const [, [problem]] of canRepeat ? entries : []) problem.code = link;
    this.repeat = canRepeat
      ? () => vscode.debug.startDebugging(workspaceFolder, { ...repeat }, { noDebug: false })
      : undefined;
    this.findings.clear();
    this.findings.set(entries);
    if (configuration.noDebug && findings.length > 0) {
      await vscode.commands.executeCommand("workbench.panel.markers.view.focus");
    }
  }
}

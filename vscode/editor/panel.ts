// The Warp panel: fetches what page/ draws, and does what is asked there.
import * as vscode from "vscode";

const WATCHED = "watchedInLanes";

function html(webview: vscode.Webview, folder: vscode.Uri): string {
  // Uri.toString() escapes all that could end an attribute.
  const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(folder, name));
  const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}`;
  return `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <link rel="stylesheet" href="${address("style.css")}">
    <script type="module" src="${address("main.js")}"></script></head><body></body></html>`;
}

export class Panel implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;
  private states = new Map<vscode.DebugSession, StateView>();
  /** Those for which it has opened by itself, which it does once. */
  private greeted = new WeakSet<vscode.DebugSession>();
  private array = { expression: "", first: 0 };
  private isFetching = false;
  private isStale = false;
  /** Sent again to a page that was not ready for it. */
  private note?: ToPage;

  constructor(private context: vscode.ExtensionContext) {}

  dispose(): void {
    this.note = undefined;
    this.panel?.dispose();
  }

  show(): void {
    if (this.panel) return this.panel.reveal(undefined, true);
    const folder = vscode.Uri.joinPath(this.context.extensionUri, "page");
    const panel = (this.panel = vscode.window.createWebviewPanel(
      "warpstep.warp",
      "Warp",
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [folder] },
    ));
    panel.webview.html = html(panel.webview, folder);
    panel.webview.onDidReceiveMessage((message) => this.act(message as FromPage));
    panel.onDidChangeViewState(() => this.refresh());
    panel.onDidDispose(() => (this.panel = undefined));
  }

  follow(session: vscode.DebugSession, state: StateView): void {
    this.states.set(session, state);
    this.setNote("");
    const opens = vscode.workspace.getConfiguration("warpstep").get("showWarp", true);
    if (opens && state.isLane && !this.greeted.has(session)) {
      this.greeted.add(session);
      this.show();
    }
    void this.refresh();
  }

  forget(session: vscode.DebugSession): void {
    this.greeted.delete(session);
    // While it has the focus, F5 does not know which file is meant.
    if (this.states.delete(session) && this.states.size === 0) this.dispose();
    void this.refresh();
  }

  /** Calls that come while it fetches are answered by one more round. */
  async refresh(): Promise<void> {
    this.isStale = true;
    if (this.isFetching) return;
    this.isFetching = true;
    while (this.isStale && this.panel?.visible) {
      this.isStale = false;
      const message = await this.fetch();
      if (!this.isStale) this.post(message);
    }
    this.isFetching = false;
  }

  async askForThread(): Promise<void> {
    const choice = await vscode.window.showInputBox({
      title: "Choose a thread",
      prompt: "Any of: kernel N, block X[,Y,Z], thread X[,Y,Z], warp N, lane N",
      placeHolder: "block 2 thread 70",
    });
    if (choice) await this.act({ kind: "focus", choice });
  }

  async watch(expression: string): Promise<void> {
    this.show();
    await this.act({ kind: "watch", expressions: [...this.watched(), expression] });
  }

  async showArray(subject: string, type = ""): Promise<void> {
    const start = `${/^[\w.[\]]+$/.test(subject) ? subject : `(${subject})`}[0]@`;
    const expression = /\*[\w ]*$/.test(type)
      ? await vscode.window.showInputBox({
          title: "Show as a heat map",
          prompt: "FIRST@COUNT, or FIRST@COLUMNS@ROWS",
          value: `${start}256`,
          valueSelection: [start.length, start.length + 3],
        })
      : subject;
    if (!expression) return;
    this.show();
    await this.act({ kind: "array", expression, first: 0 });
  }

  async act(message: FromPage): Promise<void> {
    try {
      await this.perform(message);
    } catch (error) {
      const text = (error as Error).message;
      if (this.panel?.visible) this.setNote(text, true);
      else void vscode.window.showErrorMessage(text, { modal: true });
    }
    await this.refresh();
  }

  private async perform(message: FromPage): Promise<unknown> {
    switch (message.kind) {
      case "ready":
        return this.note && this.post(this.note);
      case "focus":
        return this.cuda(message.choice);
      case "watch":
        return this.context.workspaceState.update(WATCHED, [...new Set(message.expressions)]);
      case "array":
        return (this.array = { expression: message.expression, first: message.first });
      case "otherAccess":
        return this.cuda("other-access");
      case "origin": {
        if (message.choice) await this.cuda(message.choice);
        const trail = await this.cuda(`origin ${message.expression}`, !message.choice);
        vscode.debug.activeDebugConsole.appendLine(trail);
        this.show();
        return this.setNote(trail);
      }
      case "open": {
        const row = message.place.line - 1;
        return vscode.window.showTextDocument(vscode.Uri.file(message.place.file), {
          viewColumn: vscode.ViewColumn.One,
          selection: new vscode.Range(row, 0, row, 0),
        });
      }
    }
  }

  private watched(): string[] {
    return this.context.workspaceState.get<string[]>(WATCHED, []);
  }

  private post(message: ToPage): void {
    void this.panel?.webview.postMessage(message);
  }

  private setNote(text: string, isError = false): void {
    this.post((this.note = { kind: "note", text: text.trimEnd(), isError }));
  }

  private async request<T>(command: string, values: object, inFrame = true): Promise<T> {
    const { activeDebugSession: session, activeStackItem: item } = vscode.debug;
    if (session?.type !== "warpstep") throw new Error("warpstep is not debugging a program.");
    const frameId = inFrame && item?.session === session ? item.frameId : undefined;
    return (await session.customRequest(command, { ...values, frameId })) as T;
  }

  private async cuda(words: string, inFrame = true): Promise<string> {
    const line = `cuda ${words.replace(/\s+/g, " ")}`;
    return (await this.request<{ output: string }>("warpstep/command", { line }, inFrame)).output;
  }

  private view<T>(name: string, values: object): Promise<Answer<T>> {
    return this.request<{ view: T }>("warpstep/view", { name, values }).then(
      ({ view }) => ({ value: view }),
      (error: Error) => ({ error: error.message }),
    );
  }

  private async fetch(): Promise<ToPage> {
    const session = vscode.debug.activeDebugSession;
    const state = session && this.states.get(session);
    if (!state) return { kind: "idle", text: "When a kernel stops, its warp appears here." };
    return {
      kind: "stopped",
      explanation: state.signal ? state.explanation : "",
      arrayExpression: this.array.expression,
      warp: await this.view("warp", { expressions: this.watched() }),
      array: this.array.expression ? await this.view("array", this.array) : null,
    };
  }
}

// The part of VS Code's API, as of 1.90, that the extension uses.

declare module "vscode" {
  interface Disposable {
    dispose(): unknown;
  }
  type Event<T> = (listener: (event: T) => unknown) => Disposable;

  class Uri {
    static file(path: string): Uri;
    static parse(text: string): Uri;
    static joinPath(base: Uri, ...parts: string[]): Uri;
    readonly fsPath: string;
  }
  class Position {
    readonly line: number;
  }
  class Range {
    constructor(startLine: number, startColumn: number, endLine: number, endColumn: number);
    readonly isEmpty: boolean;
    readonly start: Position;
  }
  class Location {
    constructor(uri: Uri, range: Range);
    uri: Uri;
    range: Range;
  }

  interface Memento {
    get<T>(key: string, fallback: T): T;
    update(key: string, value: unknown): PromiseLike<void>;
  }
  interface ExtensionContext {
    readonly subscriptions: Disposable[];
    readonly extensionUri: Uri;
    readonly workspaceState: Memento;
  }
  namespace extensions {
    function getExtension<T>(id: string): { activate(): PromiseLike<T> } | undefined;
  }
  namespace commands {
    function registerCommand(name: string, action: (...values: never[]) => unknown): Disposable;
    function executeCommand(name: string, ...values: unknown[]): PromiseLike<unknown>;
  }

  interface TextDocument {
    readonly uri: Uri;
    getText(range: Range): string;
    getWordRangeAtPosition(position: Position, pattern: RegExp): Range | undefined;
    lineAt(line: number): { text: string; firstNonWhitespaceCharacterIndex: number };
  }
  interface TextEditor {
    readonly document: TextDocument;
    readonly selection: Range;
  }
  interface WorkspaceFolder {
    readonly uri: Uri;
  }
  namespace workspace {
    function getConfiguration(section: string, scope?: Uri): Pick<Memento, "get">;
    function getWorkspaceFolder(uri: Uri): WorkspaceFolder | undefined;
    function openTextDocument(uri: Uri): PromiseLike<TextDocument>;
  }

  enum DiagnosticSeverity {
    Error,
    Warning,
  }
  class DiagnosticRelatedInformation {
    constructor(location: Location, message: string);
  }
  class Diagnostic {
    constructor(range: Range, message: string, severity: DiagnosticSeverity);
    source?: string;
    code?: { value: string; target: Uri };
    relatedInformation?: DiagnosticRelatedInformation[];
  }
  interface DiagnosticCollection extends Disposable {
    /** Entries with one address are merged. */
    set(entries: [Uri, Diagnostic[]][]): void;
    clear(): void;
  }
  namespace languages {
    function createDiagnosticCollection(name: string): DiagnosticCollection;
  }

  enum ViewColumn {
    Beside = -2,
    One = 1,
  }
  interface Webview {
    html: string;
    readonly cspSource: string;
    readonly onDidReceiveMessage: Event<unknown>;
    asWebviewUri(file: Uri): Uri;
    postMessage(message: unknown): PromiseLike<boolean>;
  }
  interface WebviewPanel extends Disposable {
    readonly webview: Webview;
    readonly visible: boolean;
    readonly onDidDispose: Event<void>;
    readonly onDidChangeViewState: Event<unknown>;
    reveal(column: undefined, preserveFocus: boolean): void;
  }
  namespace window {
    const activeTextEditor: TextEditor | undefined;
    function createWebviewPanel(
      type: string,
      title: string,
      place: { viewColumn: ViewColumn; preserveFocus: boolean },
      options: { enableScripts: true; retainContextWhenHidden: true; localResourceRoots: Uri[] },
    ): WebviewPanel;
    function showErrorMessage(text: string, options?: { modal: true }): PromiseLike<unknown>;
    function showInputBox(options: {
      title: string;
      prompt: string;
      value?: string;
      valueSelection?: [number, number];
      placeHolder?: string;
    }): PromiseLike<string | undefined>;
    function showTextDocument(
      uri: Uri,
      options: { viewColumn: ViewColumn; selection: Range },
    ): PromiseLike<unknown>;
  }

  interface DebugConfiguration extends Partial<LaunchArguments> {
    type: string;
    name: string;
    request: string;
    internalConsoleOptions?: string;
  }
  interface DebugSession {
    readonly type: string;
    readonly configuration: DebugConfiguration;
    readonly workspaceFolder: WorkspaceFolder | undefined;
    customRequest(command: string, values: unknown): PromiseLike<unknown>;
  }
  interface DebugConfigurationProvider {
    resolveDebugConfiguration(
      folder: WorkspaceFolder | undefined,
      configuration: Partial<DebugConfiguration>,
    ): Promise<DebugConfiguration | undefined>;
  }
  namespace debug {
    const activeDebugSession: DebugSession | undefined;
    const activeStackItem: { session: DebugSession; frameId?: number } | undefined;
    const activeDebugConsole: { appendLine(text: string): void };
    const onDidChangeActiveStackItem: Event<unknown>;
    const onDidTerminateDebugSession: Event<DebugSession>;
    const onDidReceiveDebugSessionCustomEvent: Event<{
      session: DebugSession;
      event: string;
      body: unknown;
    }>;
    function registerDebugConfigurationProvider(
      type: string,
      provider: DebugConfigurationProvider,
    ): Disposable;
    function startDebugging(
      folder: WorkspaceFolder | undefined,
      configuration: DebugConfiguration,
      options: { noDebug: boolean },
    ): PromiseLike<boolean>;
  }
}

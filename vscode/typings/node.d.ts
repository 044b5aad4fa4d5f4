// The part of Node.js that the extension uses. The build takes nothing from npm.

declare class Buffer extends Uint8Array {
  static alloc(size: number): Buffer;
  static concat(parts: Buffer[]): Buffer;
  static byteLength(text: string): number;
  indexOf(value: string | number): number;
  subarray(start?: number, end?: number): Buffer;
  toString(encoding?: "utf8", start?: number, end?: number): string;
}

interface Readable {
  on(event: "data", listener: (data: Buffer) => void): this;
  on(event: "end", listener: () => void): this;
  setEncoding(encoding: "utf8"): { on(event: "data", listener: (text: string) => void): void };
}

interface Writable {
  write(text: string): boolean;
  end(): void;
  on(event: "error", listener: () => void): this;
}

type Environment = Record<string, string | undefined>;

declare const process: {
  env: Environment;
  platform: string;
  stdin: Readable;
  stdout: Writable;
  cwd(): string;
  kill(process: number, signal: string): void;
  exit(status: number): never;
  on(event: "SIGTERM" | "SIGHUP" | "SIGINT", listener: () => void): void;
};

interface Timer {
  unref(): void;
}
declare function setTimeout(action: () => void, milliseconds: number): Timer;
declare function clearTimeout(timer: Timer): void;

declare module "child_process" {
  interface ChildProcess {
    pid?: number;
    stdin: Writable;
    stdout: Readable;
    stderr: Readable;
    kill(signal: string): boolean;
    on(event: "error", listener: (error: Error) => void): this;
    on(event: "exit" | "close", listener: (code: number | null, signal: string) => void): this;
  }
  interface SpawnOptions {
    cwd?: string;
    env?: Environment;
    detached?: boolean;
  }
  function spawn(program: string, words: string[], options: SpawnOptions): ChildProcess;
}

declare module "crypto" {
  interface Hash {
    update(text: string): Hash;
    digest(encoding: "hex"): string;
  }
  function createHash(algorithm: string): Hash;
}

declare module "fs" {
  interface Kind {
    isFile(): boolean;
    isDirectory(): boolean;
  }
  const constants: { X_OK: number };
  function accessSync(path: string, mode: number): void;
  function existsSync(path: string): boolean;
  function mkdirSync(path: string, options: { recursive: true; mode: number }): void;
  function mkdtempSync(prefix: string): string;
  function readFileSync(path: string, encoding: "utf8"): string;
  function readdirSync(path: string, options: { withFileTypes: true }): (Kind & { name: string })[];
  function realpathSync(path: string): string;
  function rmSync(path: string, options: { recursive?: boolean; force: true }): void;
  function statSync(path: string): Kind & { ctimeMs: number };
  function writeFileSync(path: string, text: string): void;
}

declare module "os" {
  const constants: { signals: Record<string, number> };
  function homedir(): string;
  function tmpdir(): string;
}

declare module "path" {
  function basename(path: string, extension?: string): string;
  function dirname(path: string): string;
  function extname(path: string): string;
  function isAbsolute(path: string): boolean;
  function join(...parts: string[]): string;
  function resolve(...parts: string[]): string;
}

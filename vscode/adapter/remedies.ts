// What a file that does not build by itself is likely to lack: a folder of headers, one of NVIDIA's
// libraries, or the sources beside it.
import * as fs from "fs";
import * as path from "path";

const MOST_FOLDERS = 20_000;
const LIBRARIES: [RegExp, string][] = [
  [/^cu[A-Z]/, "cuda"],
  [/^cublasLt/, "cublasLt"],
  ...["cublas", "cufft", "curand", "cusparse", "nvrtc"].map((name): [RegExp, string] => [
    new RegExp(`^${name}`),
    name,
  ]),
];

function entriesOf(folder: string) {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The source's git repository, or else the workspace. */
function projectOf(source: string, workspace: string): string {
  for (let folder = path.dirname(source); folder !== "/"; folder = path.dirname(folder)) {
    if (fs.existsSync(path.join(folder, ".git"))) return folder;
  }
  return workspace;
}

/** The folder of the project that has the header, and is the fewest steps from the source. */
function folderWith(header: string, source: string, project: string): string | undefined {
  const folders = new Set([path.dirname(source)]);
  for (const folder of folders) {
    if (fs.existsSync(path.join(folder, header))) return folder;
    if (folders.size > MOST_FOLDERS) continue;
    if (folder.startsWith(`${project}/`)) folders.add(path.dirname(folder));
    for (const entry of entriesOf(folder)) {
      const isPlain = entry.isDirectory() && !entry.name.startsWith(".");
      if (isPlain) folders.add(path.join(folder, entry.name));
    }
  }
  return undefined;
}

/** The other sources of its folder, but for those that are programs of their own or are included. */
function companionsOf(source: string): string[] {
  const folder = path.dirname(source);
  const texts = new Map(
    entriesOf(folder)
      .filter((entry) => entry.isFile() && /\.(cu|cpp|cc|cxx|c)$/.test(entry.name))
      .map((entry) => path.join(folder, entry.name))
      .map((file) => [file, fs.readFileSync(file, "utf8")]),
  );
  const isIncluded = (file: string) =>
    [...texts.values()].some((text) => text.includes(`#include "${path.basename(file)}"`));
  const mains = [...texts.keys()].filter((file) => /\bint\s+main\s*\(/.test(texts.get(file)!));
  const takesMain = mains.length === 1 && mains[0] !== source;
  return [...texts.keys()].filter(
    (file) => file !== source && !isIncluded(file) && (takesMain || !mains.includes(file)),
  );
}

export interface Additions {
  folders: string[];
  sources: string[];
  flags: string[];
}

/** What to add to the build that failed with this output. */
export function remedyFor(output: string, source: string, workspace: string): Partial<Additions> {
  const header = /fatal error: (.+): No such file or directory/.exec(output)?.[1];
  if (header) {
    const folder = folderWith(header, source, projectOf(source, workspace));
    return { folders: folder ? [folder] : [] };
  }
  if (/Unresolved extern function|requires separate compilation/.test(output)) {
    return { flags: ["-rdc=true"] };
  }
  const names = [...output.matchAll(/undefined reference to [`'‘](\w+)/gi)].map((each) => each[1]!);
  const libraries = [...new Set(names)].map((name) =>
    LIBRARIES.find(([start]) => start.test(name)),
  );
  const flags = libraries.flatMap((library) => (library ? [`-l${library[1]}`] : []));
  return { sources: libraries.includes(undefined) ? companionsOf(source) : [], flags };
}

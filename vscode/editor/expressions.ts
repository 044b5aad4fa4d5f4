// Which expression a command is meant for.
import * as vscode from "vscode";

/** What a menu passes: in the Variables view, in the lane table, or in an editor. */
export interface Subject {
  variable?: { evaluateName?: string; type?: string };
  expression?: string;
  /** The thread whose value it is, for the `cuda` command. */
  choice?: string;
  fsPath?: string;
}

/** A name with its members and subscripts. */
const LVALUE = /[A-Za-z_]\w*(?:(?:\.|->)\w+|\[[^[\]]*\])*/;

function underCursor(): string | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return undefined;
  const { document, selection } = editor;
  if (!selection.isEmpty) return document.getText(selection);
  // The plain name comes first, so that a subscript can be chosen by itself.
  const [word, whole] = [/[A-Za-z_][\w.]*/, LVALUE].map((pattern) => {
    const range = document.getWordRangeAtPosition(selection.start, pattern);
    return range && document.getText(range);
  });
  return word && whole?.includes(`[${word}`) ? word : whole;
}

export async function chosenExpression(subject?: Subject): Promise<string | undefined> {
  const given = subject?.expression ?? subject?.variable?.evaluateName;
  const text =
    given ??
    (subject?.fsPath ? underCursor() : undefined) ??
    (await vscode.window.showInputBox({
      title: "warpstep",
      prompt: "An expression",
      value: underCursor(),
    }));
  return text?.replace(/\s+/g, " ").trim();
}

import * as vscode from "vscode";
import { Configurations, startFile } from "./configurations";
import { chosenExpression, Subject } from "./expressions";
import { Panel } from "./panel";
import { Problems } from "./problems";

export function activate(context: vscode.ExtensionContext): void {
  const problems = new Problems();
  const panel = new Panel(context);
  const withExpression = (action: (expression: string, subject?: Subject) => unknown) => {
    return async (subject?: Subject) => {
      const expression = await chosenExpression(subject);
      if (expression) await action(expression, subject);
    };
  };
  const commands: Record<string, (subject?: never) => unknown> = {
    debug: (file?: vscode.Uri) => startFile(file, {}),
    check: (file?: vscode.Uri) => startFile(file, { noDebug: true, check: true }),
    explore: (file?: vscode.Uri) => startFile(file, { noDebug: true, explore: true }),
    debugFinding: () => problems.debug(),
    showWarp: () => panel.show(),
    chooseThread: () => panel.askForThread(),
    otherAccess: () => panel.act({ kind: "otherAccess" }),
    watchLanes: withExpression((expression) => panel.watch(expression)),
    showArray: withExpression((expression, subject) =>
      panel.showArray(expression, subject?.variable?.type),
    ),
    origin: withExpression((expression, subject) =>
      panel.act({ kind: "origin", expression, choice: subject?.choice }),
    ),
  };
  context.subscriptions.push(
    problems,
    panel,
    ...Object.entries(commands).map(([name, action]) =>
      vscode.commands.registerCommand(`warpstep.${name}`, action),
    ),
    vscode.debug.registerDebugConfigurationProvider("warpstep", new Configurations()),
    vscode.debug.onDidChangeActiveStackItem(() => panel.refresh()),
    vscode.debug.onDidTerminateDebugSession((session) => panel.forget(session)),
    vscode.debug.onDidReceiveDebugSessionCustomEvent(({ session, event, body }) => {
      const handlers: { [Name in keyof AdapterEvents]: (body: AdapterEvents[Name]) => unknown } = {
        "warpstep/changed": (state) => panel.follow(session, state),
        "warpstep/report": ({ report, cwd }) => problems.showReport(session, report, cwd),
        "warpstep/built": ({ errors }) => problems.showBuild(errors),
      };
      if (session.type === "warpstep") handlers[event as keyof AdapterEvents]?.(body as never);
    }),
  );
}

// A debug adapter on stdin and stdout. It builds the program, starts warpstep, and stands between
// the editor and gdb's own DAP server. It does not use VS Code's API.
import { Session } from "./session";

// VS Code runs its own executable as Node.js, which the user's programs must not inherit.
delete process.env.ELECTRON_RUN_AS_NODE;

const session = new Session(process.stdin, process.stdout);
const quit = () => void session.end().finally(() => process.exit(0));
process.stdin.on("end", quit);
for (const signal of ["SIGTERM", "SIGHUP", "SIGINT"] as const) process.on(signal, quit);

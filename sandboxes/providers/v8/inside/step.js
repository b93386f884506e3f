// Runs one step from a snapshot. Its source, or its script's path, is on the standard input.
import { lookup } from "node:dns/promises";
import { loadPyodide } from "./pyodide/pyodide.mjs";

const [snapshot, folders, variables, kind, workingFolder] = Deno.args;
const ZONES = "/usr/share/zoneinfo";
const FOLDER_MODE = 0o40755;

const text = await new Response(Deno.stdin.readable).text();
const pyodide = await loadPyodide({
  indexURL: `${import.meta.dirname}/pyodide/`,
  _loadSnapshot: Deno.readFileSync(snapshot),
});
pyodide.setStdin({ stdin: () => null });
pyodide.setStdout({ write: (bytes) => Deno.stdout.writeSync(bytes) });
pyodide.setStderr({ write: (bytes) => Deno.stderr.writeSync(bytes) });
mountFolders(pyodide.FS, [...folders.split(","), ZONES]);
await pyodide.useNodeSockFS();

const environment = variables.split(",").map((name) => [name, Deno.env.get(name)]);
const { run } = pyodide.pyimport("sandboxes.providers.v8.inside.app");
Deno.exit(await run.callPromising(kind, workingFolder, text, JSON.stringify(environment), lookup));

// Python sees every folder, granted or not, so it is Deno that refuses.
function mountFolders(FS, paths) {
  const { NODEFS } = FS.filesystems;
  const { tryFSOperation } = NODEFS;
  NODEFS.tryFSOperation = (operation) => refusing(FS, () => tryFSOperation(operation));
  const unasked = { mount: () => NODEFS.createNode(null, "/", FOLDER_MODE, 0) };
  for (const path of paths) {
    FS.mkdirTree(path);
    FS.mount(unasked, { root: path }, path);
  }
  // Emscripten walks a path a folder at a time, and is refused at the first. Deno's log should name the whole of it.
  const { open } = FS;
  FS.open = (path, flags, mode) => {
    try {
      return open(path, flags, mode);
    } catch (error) {
      if (error.isDenos && typeof path === "string") {
        const writes = Boolean(flags & 3);
        refusing(FS, () => Deno.openSync(path, { read: !writes, write: writes }).close());
      }
      throw error;
    }
  };
}

// Pyodide would die of an error that has no errno.
function refusing(FS, operation) {
  try {
    return operation();
  } catch (error) {
    if (!(error instanceof Deno.errors.NotCapable)) throw error;
    throw Object.assign(new FS.ErrnoError(pyodide.ERRNO_CODES.EACCES), { isDenos: true });
  }
}

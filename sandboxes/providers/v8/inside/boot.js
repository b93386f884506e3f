// Boots Pyodide, loads the lab's Python, and saves the memory at the given path. No task has run, and none is known.
import { loadPyodide } from "./pyodide/pyodide.mjs";

const kit = import.meta.dirname;
const pyodide = await loadPyodide({ indexURL: `${kit}/pyodide/`, _makeSnapshot: true });
pyodide.mountNodeFS("/lab", `${kit}/python`);
pyodide.runPython(`
import sys
sys.dont_write_bytecode = True
sys.path.append("/lab")
__import__("sandboxes.providers.v8.inside.app")
sys.path.remove("/lab")
`);
Deno.writeFileSync(Deno.args[0], pyodide.makeMemorySnapshot());

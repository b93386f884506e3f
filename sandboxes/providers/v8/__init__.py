"""Pyodide in Deno: CPython as WebAssembly, in a V8 isolate."""

// Gives Perfetto's engine, which is written as a browser's worker, what it needs to run in Node.
// Calls come on standard input, and answers leave on standard output.
const { readFileSync } = require("node:fs");
const { basename, dirname, join } = require("node:path");

const bundle = process.argv[2];
const answers = process.stdout;

Object.assign(globalThis, {
  self: globalThis,
  location: { href: `file://${bundle}` },
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    open(_method, address) {
      this.response = readFileSync(join(dirname(bundle), basename(address)));
    }
    send() {}
  },
});
console.log = console.error;

// With `process` hidden, the engine takes this for a browser.
new Function("process", readFileSync(bundle, "utf8"))();

const channel = { postMessage: (bytes) => answers.write(Buffer.from(bytes)) };
self.onmessage({ data: channel });
setImmediate(() => channel.onmessage({ data: new Uint8Array(readFileSync(0)) }));

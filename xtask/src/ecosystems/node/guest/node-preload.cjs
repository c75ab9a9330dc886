// Loaded first in each process of `node --test`, and then hidden from the tests.
'use strict';

if (require('worker_threads').isMainThread) {
  const isFirst = Object.keys(require.cache).length === 1;
  const isRunner = !process.env.NODE_TEST_CONTEXT && process.execArgv.includes('--test');
  const entry = isRunner ? '' : process.argv[1];
  const events = require('./events.cjs');
  if (entry) {
    if (events.isLeftOut(entry)) process.exit(0);
    events.writeFor(process.ppid);
    const at = process.execArgv.findIndex((word) => word.endsWith(__filename));
    if (at >= 0 && process.execArgv[at] !== __filename) process.execArgv.splice(at, 1);
    else if (at > 0) process.execArgv.splice(at - 1, 2);
  }
  const declaringFiles = require('./node-starts.cjs')(entry);
  if (process.env.OBSERVE_LEFT_OUT) require('./node-reads.cjs')(entry, isFirst, declaringFiles);
  if (entry) for (const name of ['OBSERVE_LEFT_OUT', 'OBSERVE_HUNG']) delete process.env[name];
  for (const path of Object.keys(require.cache)) {
    if (path.startsWith(`${__dirname}/`)) delete require.cache[path];
  }
}

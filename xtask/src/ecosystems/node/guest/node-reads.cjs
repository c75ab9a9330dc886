// Logs the files that this process opens, as lines of a unit, a kind and a path. It listens below
// `fs`, where both module loaders pass too, so the functions that tests see stay Node's own.
'use strict';

const { createHook } = require('async_hooks');
const fs = require('fs');
const { fileOf } = require('./events.cjs');

// Held from the start, as tests may replace any of these.
const { openSync, writeSync } = fs;
const realPath = fs.realpathSync.native;
const { apply } = Reflect;
const { captureStackTrace } = Error;
const { OBSERVE_REPORTS, OBSERVE_ROOT, NODE_OPTIONS = '' } = process.env;

// We rely on Node's insides, so a later version has to be checked first.
const VERSIONS = /^2[0-4]\./;
const OPENS = /^(open|readFile|copy|cp|link|rename)/;
const HARMLESS = /--(max-old-space-size=\d+|no-warnings|no-deprecation|enable-source-maps)/g;
const OWN_READERS = /^Internal Binding (sqlite|wasi|webstorage)$/;

function before(owner, name, listener) {
  const original = owner[name];
  if (typeof original !== 'function') return;
  owner[name] = function watched(...args) {
    listener(args[0]);
    try {
      return apply(original, this, args);
    } catch (error) {
      // A failure has to read the same as in a run that is not logged.
      if (error?.stack?.includes?.(__filename)) captureStackTrace(error, watched);
      throw error;
    }
  };
}

// With no `entry`, this is the runner's own process.
module.exports = (entry, isFirst, declaringFiles) => {
  const descriptor = openSync(`${OBSERVE_REPORTS}/reads`, 'a');
  const [unit, root] = [fileOf(entry), realPath(OBSERVE_ROOT)];
  const logged = new Set();
  let isWhole = true;
  const log = (kind, path = '') => {
    const line = `${unit}\t${kind}\t${path}\n`;
    try {
      if (!logged.has(line)) writeSync(descriptor, line);
      logged.add(line);
    } catch {
      isWhole = false;
    }
  };
  const doubt = () => log('doubt');
  const read = (path) => {
    if (typeof path === 'number') return;
    try {
      const real = realPath(path);
      if (real.includes('\n')) doubt();
      else if (`${real}/`.startsWith(`${root}/`)) log('read', real.slice(root.length + 1));
    } catch (error) {
      if (!['ENOENT', 'ENOTDIR'].includes(error.code)) doubt();
    }
  };

  log('start');
  const hasOptions = NODE_OPTIONS.replace(HARMLESS, '').trim() !== '';
  const wouldWarn = process.env.NODE_PENDING_DEPRECATION;
  if (!isFirst || hasOptions || wouldWarn || !VERSIONS.test(process.versions.node)) return;
  for (const name of ['NODE_EXTRA_CA_CERTS', 'OPENSSL_CONF', 'SSL_CERT_FILE']) {
    if (process.env[name]) read(process.env[name]);
  }
  const binding = process.binding('fs');
  for (const name of Object.keys(binding)) if (OPENS.test(name)) before(binding, name, read);
  before(process.binding('spawn_sync'), 'spawn', doubt);
  for (const name of ['dlopen', 'execve', 'loadEnvFile']) before(process, name, doubt);
  before(fs, 'openAsBlob', doubt);
  createHook({
    init(_, type) {
      if (type === 'WORKER' || (type === 'PROCESSWRAP' && entry)) doubt();
    },
  }).enable();
  process.on('exit', () => {
    if (process.moduleLoadList.some((name) => OWN_READERS.test(name))) doubt();
    // Such a test is reported under a file that did not run it.
    if (entry && declaringFiles().some((path) => path !== entry)) log('stray');
    if (isWhole) log('end');
  });
};

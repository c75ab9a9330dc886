// A reporter for `node --test`.
'use strict';

const { resolve } = require('path');
const { fileURLToPath } = require('url');
const { inspect } = require('util');
const events = require('./events.cjs');

const LATE_ERROR = /^(Error|Warning): .* generated asynchronous activity after the test ended/;

const pathOf = ({ file = '' }) => (file.startsWith('file:') ? fileURLToPath(file) : file);
const isFile = (data) => data.nesting === 0 && resolve(data.name) === (pathOf(data) || data.name);

function describe(error, printed) {
  const cause = error && error.cause !== undefined ? error.cause : error;
  if (error && error.exitCode !== undefined && printed) {
    // A whole file failed, and only its output says why.
    const thrown = printed.match(/^\w*(Error|Exception)\b.*/m);
    return { message: thrown ? thrown[0] : error.message, output: printed };
  }
  const message = cause && cause.message ? `${cause.name}: ${cause.message}` : String(cause);
  return { message, output: inspect(cause) };
}

module.exports = async function* report(source) {
  const entryFiles = new Set();
  const printed = new Map();
  // Errors after a test has ended fail its file, which Node does not say if a test failed too.
  const lateErrors = new Map();
  const failedFiles = new Set();
  // By depth: the tests whose results are being told.
  const told = [];
  for await (const { type, data } of source) {
    const path = data ? pathOf(data) : '';
    if (data?.name && isFile(data) && events.isLeftOut(data.name)) continue;
    if (type === 'test:enqueue' && isFile(data)) {
      entryFiles.add(path);
    } else if (type === 'test:stderr') {
      printed.set(
        resolve(path),
        `${printed.get(resolve(path)) || ''}${data.message}`.slice(-16000),
      );
    } else if (type === 'test:diagnostic' && LATE_ERROR.test(data.message)) {
      lateErrors.set(path, [...(lateErrors.get(path) || []), data.message].slice(0, 20));
    } else if (type === 'test:dequeue' && isFile(data)) {
      events.start(path, []);
    } else if (type === 'test:complete' && isFile(data)) {
      events.stop(path, []);
    } else if (type === 'test:start') {
      told.length = data.nesting;
      told.push({ title: data.name });
    } else if (type === 'test:pass' || type === 'test:fail') {
      const { error, type: kind, duration_ms: ms } = data.details || {};
      const outer = told.slice(0, data.nesting).filter(Boolean);
      const own = told[data.nesting] || {};
      const titles = isFile(data) ? [] : [...outer.map(({ title }) => title), data.name];
      const place = { line: data.line, ms };
      // A helper declared this test, so we do not know which file to run for it.
      if (titles.length > 0 && !entryFiles.has(path)) place.file = '';
      events.stop(path, titles);
      const isExcused =
        ![undefined, false].includes(data.todo) ||
        (type === 'test:pass' && ![undefined, false].includes(data.skip));
      if (
        type === 'test:fail' &&
        error &&
        error.failureType === 'cancelledByParent' &&
        outer.length > 0
      ) {
        // The parent's error comes later, and says why.
        const parent = outer[outer.length - 1];
        parent.cancelled = [
          ...(parent.cancelled || []),
          ...(own.cancelled || []),
          ...(kind === 'suite' ? [] : [[titles, place]]),
        ];
      } else if (isExcused) {
        if (kind !== 'suite') events.result(path, titles, { status: 'skipped', ...place });
      } else if (type === 'test:fail') {
        const outcome = { status: 'failed', ...describe(error, printed.get(path)) };
        for (const [inner, where] of own.cancelled || [])
          events.result(path, inner, { ...outcome, ...where });
        const isExplained = own.cancelled || (error && error.failureType === 'subtestsFailed');
        if (!isExplained && isFile(data)) failedFiles.add(path);
        if (!isExplained) events.result(path || data.name, titles, { ...outcome, ...place });
      } else if (kind !== 'suite') {
        events.result(path || data.name, titles, { status: 'passed', ...place });
      }
    }
  }
  for (const [path, messages] of lateErrors) {
    const outcome = { status: 'failed', message: messages.join('\n') };
    if (!(path ? failedFiles.has(path) : failedFiles.size))
      events.result(path, ['after its tests'], outcome);
  }
  events.end();
};

'use strict';

const events = require('./events.cjs');

const STATUSES = { expected: 'passed', unexpected: 'failed', flaky: 'flaky', skipped: 'skipped' };

// The path of titles starts with the root, the project and the file.
function identify(test) {
  const [, project, , ...titles] = test.titlePath();
  let file = test.parent;
  while (file.parent && file.parent.parent && file.parent.parent.parent) file = file.parent;
  const { file: path } = file.location || test.location;
  const name = `${project ? `[${project}] ` : ''}${[events.fileOf(path), ...titles].join(' > ')}`;
  return { path, titles, name };
}

const textOf = (error) => error.message || error.value || '';

module.exports = class Reporter {
  printsToStdio() {
    return false;
  }

  onBegin(_, suite) {
    this.suite = suite;
  }

  onTestBegin(test) {
    const { path, titles } = identify(test);
    events.start(path, titles);
  }

  onTestEnd(test) {
    const { path, titles } = identify(test);
    events.stop(path, titles);
  }

  onError(error) {
    events.error(textOf(error), error.stack);
  }

  onEnd({ status }) {
    for (const test of this.suite ? this.suite.allTests() : []) {
      const { path, titles, name } = identify(test);
      const { errors = [] } = test.results.find((result) => result.errors.length > 0) || {};
      const fallback =
        test.outcome() === 'unexpected' ? 'passed, but is marked as expected to fail' : '';
      events.result(path, titles, {
        name,
        path: test.location.file,
        line: test.location.line,
        status: STATUSES[test.outcome()],
        // The call log tells of waits and retries, which differ from run to run.
        message:
          errors.map((error) => textOf(error).split('\nCall log:')[0]).join('\n') || fallback,
        output: errors
          .map((error) => [error.stack || textOf(error), error.snippet].filter(Boolean).join('\n'))
          .join('\n'),
      });
    }
    if (status === 'passed' || status === 'failed') events.end();
  }
};

'use strict';

const fs = require('fs');
const events = require('./events.cjs');

const STATUSES = { passed: 'passed', failed: 'failed' };

module.exports = class Reporter {
  // By now Jest has read every file for its index, which is not loading it.
  onRunStart() {
    const watched = `${process.env.OBSERVE_REPORTS}/watched`;
    if (!fs.existsSync(watched)) return;
    for (const file of fs.readFileSync(watched, 'utf8').split('\0').filter(fs.existsSync)) {
      if (/\.[cm]?[jt]sx?$/.test(file)) fs.utimesSync(file, 0, fs.statSync(file).mtime);
    }
  }

  onTestStart({ path }) {
    events.start(path, []);
  }

  onTestCaseStart({ path }, { ancestorTitles, title }) {
    events.start(path, [...ancestorTitles, title]);
  }

  onTestCaseResult({ path }, { ancestorTitles, title }) {
    events.stop(path, [...ancestorTitles, title]);
  }

  onTestResult({ path }, { testResults, testExecError, failureMessage }) {
    for (const test of testResults) {
      const isFlaky = test.status === 'passed' && test.invocations > 1;
      const failures = (isFlaky ? test.retryReasons : test.failureMessages) || [];
      events.result(path, [...test.ancestorTitles, test.title], {
        status: isFlaky ? 'flaky' : STATUSES[test.status] || 'skipped',
        message: failures.map(events.withoutStack).join('\n'),
        output: failures.join('\n'),
        ms: test.duration,
      });
    }
    if (testExecError) {
      const message = events.withoutStack(
        testExecError.message || testExecError.stack || failureMessage,
      );
      events.result(path, [], { status: 'failed', message, output: failureMessage });
    }
    events.stop(path, []);
  }

  onRunComplete(_, { wasInterrupted }) {
    if (!wasInterrupted) events.end();
  }
};

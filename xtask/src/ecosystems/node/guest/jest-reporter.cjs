'use strict';

const events = require('./events.cjs');

const STATUSES = { passed: 'passed', failed: 'failed' };

module.exports = class Reporter {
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

// A Mocha reporter that also narrows the run, which it can do because it is made before the run starts.
'use strict';

const { inspect } = require('util');
const events = require('./events.cjs');

const print = process.stdout.write.bind(process.stdout);
// Held from the start, as tests may fake it.
const clock = process.hrtime.bigint;
const titlesOf = (node) => (node.parent ? [...titlesOf(node.parent), node.title] : []);
const fileOf = (node) => node.file || (node.parent ? fileOf(node.parent) : '');
const testsOf = (suite) => suite.tests.concat(...suite.suites.map(testsOf));

function narrow(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => events.isWanted(fileOf(test), titlesOf(test)));
  suite.suites.forEach(narrow);
}

function describe(error) {
  let message =
    error && error.message ? `${error.name || 'Error'}: ${error.message}` : inspect(error);
  let output = (error && error.stack) || message;
  if (error && error.showDiff !== false && error.expected !== undefined) {
    const depth = inspect(error.expected) === inspect(error.actual) ? 10 : 2;
    const [expected, actual] = [error.expected, error.actual].map((it) => inspect(it, { depth }));
    const values = `\nexpected: ${expected}\nactual: ${actual}`;
    message += values;
    // The host keeps only the ends of a long message.
    if (message.length > 2000) output += values;
  }
  return { message, output };
}

module.exports = function Reporter(runner) {
  narrow(runner.suite);
  delete process.env.OBSERVE_CHOSEN;
  delete process.env.OBSERVE_SHARD;

  const reported = new Set();
  const brokenHooks = new Map();
  // Written late, because a hook that follows a test can still fail it.
  let latest;
  let running;
  const flush = () => {
    if (!latest) return;
    const { test, outcome } = latest;
    latest = undefined;
    const ms = running?.test === test ? Number(clock() - running.since) / 1e6 : undefined;
    events.result(fileOf(test), titlesOf(test), { ...outcome, ms });
    print(
      `${outcome.status} ${titlesOf(test).join(' > ')}\n${outcome.output ? `${outcome.output}\n` : ''}`,
    );
  };
  const record = (test, outcome) => {
    if (latest && latest.test !== test) flush();
    if (!latest || latest.outcome.status !== 'failed') latest = { test, outcome };
    else if (outcome.status === 'failed') {
      const both = (key) => `${latest.outcome[key]}\n${outcome[key]}`;
      latest.outcome = { status: 'failed', message: both('message'), output: both('output') };
    }
    reported.add(test.retriedTest ? test.retriedTest() || test : test);
  };

  const retried = new Map();
  runner.on('test', (test) => {
    flush();
    running = { test, since: clock() };
    events.start(fileOf(test), titlesOf(test));
  });
  // A hang in the next group's hook is not the last test's.
  runner.on('suite', () => running && events.stop(fileOf(running.test), titlesOf(running.test)));
  runner.on('retry', (test, error) => retried.set(test.fullTitle(), describe(error)));
  runner.on('pending', (test) => record(test, { status: 'skipped' }));
  runner.on('pass', (test) => {
    const earlier = retried.get(test.fullTitle());
    record(test, earlier ? { status: 'flaky', ...earlier } : { status: 'passed' });
  });
  runner.on('fail', (runnable, error) => {
    const outcome = { status: 'failed', ...describe(error) };
    if (runnable.type === 'test') return record(runnable, outcome);
    if (runnable.type !== 'hook') return events.error(outcome.message, outcome.output);
    brokenHooks.set(runnable.parent, outcome);
    const [hook] = runnable.title.match(/^"after \w+" hook/) || [];
    if (latest && hook) record(latest.test, { ...outcome, output: `${hook}\n${outcome.output}` });
  });
  // The tests that a broken hook kept from running fail under their own names.
  runner.on('suite end', (suite) => {
    const outcome = brokenHooks.get(suite);
    if (!outcome) return;
    const isLeft = (test) => !reported.has(test) && !test.state && !test.pending;
    testsOf(suite)
      .filter(isLeft)
      .forEach((test) => record(test, outcome));
  });
  runner.on('end', () => {
    flush();
    events.end();
  });
};

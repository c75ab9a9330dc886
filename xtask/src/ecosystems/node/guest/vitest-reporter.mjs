import { copyFileSync, mkdirSync } from 'node:fs';
import { createRequire } from 'node:module';

// Vitest may load this file through Vite, which cannot import CommonJS.
const events = createRequire(`${process.env.OBSERVE_FILES}/`)('./events.cjs');

function messageOf({ name = 'Error', message, expected, actual }) {
  const hasValues = expected !== undefined && expected !== 'undefined';
  return `${name}: ${message}${hasValues ? `\nexpected: ${expected}\nactual: ${actual}` : ''}`;
}

function describe(errors) {
  const output = errors.flatMap((error) => [error.stack || error.message, error.diff]);
  return { message: errors.map(messageOf).join('\n'), output: output.filter(Boolean).join('\n') };
}

const errorsOf = (task) => task.result?.errors ?? [];

const hasRun = (task) =>
  task.tasks ? task.tasks.some(hasRun) : ['pass', 'fail'].includes(task.result?.state);

// `inherited` are the errors of the hooks around a task, which fail the tests that they kept from
// running. An error after the tests, such as an obsolete snapshot, is the file's or group's own.
function report(file, task, titles, inherited) {
  if (task.tasks) {
    const isOwn = task.tasks.length === 0 || hasRun(task);
    const errors = isOwn ? inherited : [...errorsOf(task), ...inherited];
    for (const child of task.tasks) report(file, child, [...titles, child.name], errors);
    if (isOwn && errorsOf(task).length > 0) {
      events.result(file.filepath, titles, {
        status: 'failed',
        load: true,
        ...describe(errorsOf(task)),
      });
    }
    return;
  }
  const state = task.result?.state;
  const more = file.projectName
    ? { name: `[${file.projectName}] ${[events.fileOf(file.filepath), ...titles].join(' > ')}` }
    : {};
  let outcome = { status: 'skipped' };
  if (
    state === 'fail' ||
    (inherited.length > 0 && task.mode !== 'todo' && (task.mode !== 'skip' || task.result))
  ) {
    outcome = { status: 'failed', ...describe([...errorsOf(task), ...inherited]) };
  } else if (state === 'pass') {
    outcome = task.result.retryCount
      ? { status: 'flaky', ...describe(errorsOf(task)) }
      : { status: 'passed' };
  } else if (state === 'run' || (!state && task.mode === 'run')) {
    events.error(`${titles.join(' > ')} did not finish`);
  }
  events.result(file.filepath, titles, { ...outcome, ...more, ms: task.result?.duration });
}

const SET_UP = `${process.env.OBSERVE_REPORTS}/node_modules/vitest-starts.mjs`;

const isInlined = (inline = []) => inline === true || inline.some((it) => it.test?.(SET_UP));

const canFollow = ({ config }) =>
  ['forks', 'threads'].includes(config.pool) &&
  !config.browser?.enabled &&
  !config.poolMatchGlobs?.length &&
  !isInlined(config.server?.deps?.inline);

// Vite leaves a file in `node_modules` to Node, and so does not mind that it is outside the project.
function follow({ config }) {
  mkdirSync(`${process.env.OBSERVE_REPORTS}/node_modules`, { recursive: true });
  copyFileSync(`${process.env.OBSERVE_FILES}/vitest-starts.mjs`, SET_UP);
  process.env.OBSERVE_RUNNER = process.pid;
  config.setupFiles = [SET_UP, ...config.setupFiles];
}

export default class Reporter {
  done = new Set();

  onInit(vitest) {
    this.vitest = vitest;
  }

  // Before Vitest 3. The projects are not ready at `onInit`.
  onPathsCollected() {
    this.onTestRunStart();
  }

  onTestRunStart() {
    if (this.followed) return;
    this.followed = new Set((this.vitest.projects ?? []).filter(canFollow));
    this.followed.forEach(follow);
  }

  onTestCaseReady(test) {
    if (!this.followed?.has(test.project)) events.start(test.module.moduleId, [test.fullName]);
  }

  onTestCaseResult(test) {
    events.stop(test.module.moduleId, [test.fullName]);
  }

  onTestModuleEnd({ task }) {
    this.reportFile(task);
  }

  // From Vitest 3 on.
  onTestRunEnd(modules, errors) {
    this.onFinished(
      modules.map(({ task }) => task),
      errors,
    );
  }

  onFinished(files = [], errors = []) {
    if (this.hasEnded) return;
    this.hasEnded = true;
    if (errors.length > 0) {
      const { message, output } = describe(errors);
      events.error(message, output);
    }
    files.forEach((file) => this.reportFile(file));
    events.end();
  }

  reportFile(file) {
    if (!this.done.has(file.id)) report(file, file, [], []);
    this.done.add(file.id);
  }
}

// A set-up file that names each test as it starts. Vitest's own events wait for the event loop,
// which a test may block.
import { createRequire } from 'node:module';

const events = createRequire(`${process.env.OBSERVE_FILES}/`)('./events.cjs');
const state = globalThis.__vitest_worker__;

const titlesOf = (task) =>
  !task || task.filepath ? [] : [...titlesOf(task.suite), task.name].filter(Boolean);
const prefixOf = ({ projectName }) => (projectName ? `[${projectName}] ` : '');

if (state && !Object.getOwnPropertyDescriptor(state, 'current')?.set) {
  events.writeFor(Number(process.env.OBSERVE_RUNNER));
  let { current } = state;
  let running;
  Object.defineProperty(state, 'current', {
    configurable: true,
    enumerable: true,
    get: () => current,
    set(task) {
      current = task;
      try {
        if (running) events.stop(...running);
        running = task?.type === 'test' && [task.file.filepath, titlesOf(task), prefixOf(task.file)];
        if (running) events.start(...running);
      } catch {
        // A test may have faked the file system.
      }
    },
  });
}

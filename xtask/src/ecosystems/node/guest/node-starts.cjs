// Names each test as it starts. Node's own events wait for the event loop, which a test may block.
'use strict';

const { createHook } = require('async_hooks');
const { fileURLToPath } = require('url');
const events = require('./events.cjs');

const hung = JSON.parse(process.env.OBSERVE_HUNG || '[]');
const isTest = (test) => test.constructor.name === 'Test' && test.parent;
const isHook = (test) => test.constructor.name === 'TestHook';
const titlesOf = (test) => (test.parent ? [...titlesOf(test.parent), test.name] : []);

// Returns a function that lists the files in which tests were declared.
module.exports = (entry) => {
  const tests = new Map();
  const running = new Set();
  const pathOf = (test) => {
    const file = test.loc?.file ?? entry;
    return file.startsWith('file:') ? fileURLToPath(file) : file;
  };
  const enter = (test) => {
    for (const earlier of running) {
      if (!earlier.endTime) continue;
      running.delete(earlier);
      events.stop(pathOf(earlier), titlesOf(earlier));
    }
    if (!isTest(test) || test.endTime || running.has(test)) return;
    running.add(test);
    events.start(pathOf(test), titlesOf(test));
  };
  // A pattern for a group's title chooses all of its tests.
  const skipIfHung = (test) => {
    let body;
    const isHung = () => hung.includes(events.nameOf(pathOf(test), titlesOf(test)));
    Object.defineProperty(test, 'fn', {
      get: () => (isTest(test) && isHung() ? (it) => it.skip() : body),
      set(value) {
        body = value;
      },
    });
  };
  createHook({
    init(id, type, _, resource) {
      if (type !== 'Test') return;
      tests.set(id, resource);
      if (hung.length > 0) skipIfHung(resource);
    },
    before(id) {
      try {
        if (tests.has(id)) enter(tests.get(id));
      } catch {
        // A test may have faked the file system, and an error here would end the process.
      }
    },
  }).enable();
  return () => [...tests.values()].filter((test) => test.parent && !isHook(test)).map(pathOf);
};

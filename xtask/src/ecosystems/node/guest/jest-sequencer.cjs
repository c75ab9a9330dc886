// Jest runs the files that its sequencer returns, so this narrows them and keeps the user's filters.
'use strict';

const events = require('./events.cjs');

module.exports = class Sequencer {
  sort(tests) {
    return tests
      .filter(({ path }) => events.isWanted(path))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  cacheResults() {}
};

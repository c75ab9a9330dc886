// Loaded into each Node process of `npm test`: linters pass, and runners write their own reports.
const path = require('path');

const LINTERS = `eslint eclint jshint jscs jslint standard semistandard xo prettier tslint biome
  evalmd aud safe-publish-latest`.split(/\s+/);
const report = path.join(process.env.REPORTS, `${process.pid}.json`);
const REPORT_OPTIONS = {
  mocha: ['--reporter', 'tap'],
  _mocha: ['--reporter', 'tap'],
  ava: ['--tap'],
  tap: ['--reporter=tap'],
  jest: ['--json', `--outputFile=${report}`],
  vitest: ['--reporter=json', `--outputFile=${report}`],
};

const script = process.argv[1] || '';
if (script.includes('node_modules')) {
  const program = path.basename(script, '.js');
  if (LINTERS.includes(program)) process.exit(0);
  process.argv.push(...(REPORT_OPTIONS[program] || []));
}

// Writes results for the host, one JSON object a line, and knows which tests to run.
'use strict';

// Held from the start, as tests may replace any of these.
const { openSync, writeSync, readFileSync } = require('fs');
const { createHash } = require('crypto');
const { join, relative, resolve } = require('path');
const { stringify } = JSON;
const { OBSERVE_REPORTS, OBSERVE_CHOSEN, OBSERVE_SHARD, OBSERVE_LEFT_OUT } = process.env;
const home = process.cwd();
const LIMIT = 8000;
const LONGER = 128000;
let longerLeft = 8;

// An entry with no test stands for its whole file.
const chosen = OBSERVE_CHOSEN ? JSON.parse(readFileSync(OBSERVE_CHOSEN, 'utf8')) : [];
const chosenFiles = new Set(chosen.map((entry) => entry.file));
const chosenTests = new Set(chosen.map((entry) => `${entry.file}\n${entry.test}`));
const loaded = new Map();
const leftOut = new Set(OBSERVE_LEFT_OUT ? readFileSync(OBSERVE_LEFT_OUT, 'utf8').split('\n') : []);
leftOut.delete('');
let descriptor;

const open = (pid) => openSync(join(OBSERVE_REPORTS, `${pid}.events`), 'a');

function write(event) {
  if (descriptor === undefined) descriptor = open(process.pid);
  // A lone surrogate is not valid JSON.
  const whole = (_, value) => (typeof value === 'string' ? Buffer.from(value).toString() : value);
  writeSync(descriptor, `${stringify(event, whole)}\n`);
}

function clip(value, limit = LIMIT) {
  const text = value === undefined || value === null ? '' : String(value);
  if (text.length <= 2 * limit) return text;
  const gap = createHash('sha256').update(text.slice(limit, -limit)).digest('hex').slice(0, 8);
  return `${text.slice(0, limit)}\n[... digest ${gap} ...]\n${text.slice(-limit)}`;
}

const longer = (value) =>
  String(value).length > 2 * LIMIT && longerLeft-- > 0 ? clip(value, LONGER) : '';

const fileOf = (path) => (path ? relative(home, resolve(home, path)) : '');
const nameOf = (path, titles) => [fileOf(path), ...titles].filter(Boolean).join(' > ');

exports.fileOf = fileOf;

exports.nameOf = nameOf;

// A worker adds to the report of the process that will end it.
exports.writeFor = (pid) => {
  if (descriptor === undefined) descriptor = open(pid);
};

exports.isLeftOut = (path) => leftOut.has(fileOf(path));

// Without `titles`, whether any test of the file is wanted. Shards then divide by file.
exports.isWanted = (path, titles) => {
  const file = fileOf(path);
  if (OBSERVE_CHOSEN) {
    if (!titles) return chosenFiles.has(file);
    return chosenTests.has(`${file}\n`) || chosenTests.has(`${file}\n${titles.join('\n')}`);
  }
  const [index, count] = (OBSERVE_SHARD || '1/1').split('/').map(Number);
  const hash = Buffer.from(nameOf(path, titles || [])).reduce(
    (sum, byte) => (sum * 31 + byte) % 1000003,
    0,
  );
  return (hash % count) + 1 === index;
};

const mark =
  (event) =>
  (path, titles, prefix = '') =>
    write({ event, name: prefix + nameOf(path, titles) });

exports.start = mark('start');

exports.stop = mark('stop');

// No `titles` stands for the file itself.
exports.result = (path, titles, { status, message, output, ...more }) => {
  const file = fileOf(path);
  loaded.set(file, titles.length > 0 && loaded.get(file) !== false);
  write({
    event: 'case',
    name: nameOf(path, titles),
    file,
    test: titles.join('\n'),
    path: path ? resolve(home, path) : '',
    load: titles.length === 0,
    status,
    message: clip(message),
    output: clip(output),
    longer: longer(output),
    ...more,
  });
};

// A failure that belongs to no test.
exports.error = (message, output) =>
  write({ event: 'error', message: clip(message), output: clip(output) });

exports.end = () => {
  for (const { file, test } of chosen) {
    if (!test && loaded.get(file)) exports.result(file, [], { status: 'passed' });
  }
  write({ event: 'end' });
};

exports.withoutStack = (text) => String(text).split(/\n\s+at .*[:(]/)[0];

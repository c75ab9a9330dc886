// Playwright cannot download its own Chromium here, so the system's (the argument) is put in its place.
'use strict';

const { existsSync, mkdirSync, symlinkSync } = require('fs');
const { dirname } = require('path');

function link(path) {
  if (existsSync(path)) return;
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(process.argv[2], path);
}

function load(name) {
  try {
    return require(require.resolve(name, { paths: [process.cwd()] }));
  } catch {
    return undefined;
  }
}

const { chromium } = load('@playwright/test') || load('playwright/test');
// Only a failed launch tells where the headless build is expected.
chromium.launch().then(
  (browser) => browser.close(),
  (error) => {
    const expected = /Executable doesn't exist at (.*)/.exec(error.message);
    if (expected) [expected[1], chromium.executablePath()].forEach(link);
  },
);
